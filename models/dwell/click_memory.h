// How one app's clicks are carried from fit to fit: fading with age, and no day counted twice.
//
// A click's weight depends only on which days have been counted, and not on which fit counted them.
// So thirty fits of a day each leave the same counts as one fit of the thirty days.
#pragma once

#include <span>
#include <string_view>

#include "adrank/v1/history/click_history.pb.h"
#include "core/base/status.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/dwell_tally.h"

namespace adrank {

using AppHistory = v1::ClickHistory::AppHistory;

// A change in an app is 70% followed after a week, and the counts are as precise as 11 days'
// clicks.
inline constexpr double kDefaultHalfLifeDays = 4;

// Counts stop fading when this many are left, so that a small app looks further back than a large
// one, and a few clicks after a pause do not replace what is known.
inline constexpr double kClicksAlwaysKept = 5000;

// Empty bytes are an empty history.
absl::StatusOr<v1::ClickHistory> ParseClickHistory(std::string_view bytes);

// The day by which nearly all of the dated clicks had happened, so that one mistyped year does not
// age all the rest. kNoDay if there are none.
Day LastDayOf(std::span<const AppClicks> apps);

// Adds the clicks of the days that `history` has not counted, and returns the number of the others.
// The app's newest day is replaced by a log that has at least as many clicks of it. A log without
// dates is one new day, unless it has the same counts as one of the last few. `last_day` is the
// log's.
int64_t Remember(const AppClicks& clicks, Day last_day, double half_life_days, AppHistory& history);

DwellTally FromProto(const v1::ClickHistory::Tally& tally);

// The clicks that `history` holds, over all segments.
struct Recalled {
  explicit Recalled(const AppHistory& history);

  DwellTally past;
  DwellTally newest;
  DwellTally all;
};

}  // namespace adrank
