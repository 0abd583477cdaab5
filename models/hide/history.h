// What one fit of the joint model hands on to the next, and how the next takes it up.
//
// Ads, features and levels come and go between fits, so a history holds them by name.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "adrank/v1/history/hide_history.pb.h"
#include "core/base/status.h"
#include "models/hide/feedback.h"

namespace adrank {

// Empty bytes are an empty history. Refuses one whose lists do not fit together.
absl::StatusOr<v1::HideHistory> ParseHideHistory(std::string_view bytes);

// Gives each binned feature the edges that it had, if it is listed as it was. Evidence for a bin is
// of use only while the bin stays the same.
void RecallEdges(const v1::HideHistory& history, std::span<Feature> features);

// The values that the history's ad number `ad` had in `columns`, as a key.
std::string RecallValues(const v1::HideHistory& history, int ad, std::span<const Feature> columns);

// Sets the past of the table of `feedback`, which has all the history's ads, and the earlier fit.
//
// Without dates, a log may hold impressions that were counted before. Then an ad's past counts only
// as far as it has more impressions than the log gives it.
void RecallPast(const v1::HideHistory& history, Feedback& feedback);

// The history after `fit` on `feedback`, with the ads that `kept` marks.
v1::HideHistory Remember(const Feedback& feedback, const Regression& fit,
                         const std::vector<bool>& kept);

}  // namespace adrank
