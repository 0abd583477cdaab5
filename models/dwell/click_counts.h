// A click log reduced to the counts that the fit needs.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "models/dwell/dwell_tally.h"
#include "models/logs/sharded_table.h"
#include "models/logs/sparse_counts.h"

namespace adrank {

// One row of the log, which stands for `clicks` equal clicks. The ids hold no NUL.
struct ClickRow {
  std::string_view app_id;
  std::string_view ad_id;
  std::optional<int64_t> dwell_ms;
  int64_t clicks = 1;
  std::string_view segment = {};
  std::optional<std::chrono::sys_days> date = {};
  std::optional<bool> converted = {};
  std::optional<int64_t> cpc_micros = {};
};

// Days from 1970-01-01. An earlier date counts as day 1, and one after the year 2149 as kLastDay.
using Day = uint16_t;
inline constexpr Day kNoDay = 0;
inline constexpr Day kLastDay = UINT16_MAX;

// Weeks start on Monday. Clicks without a date are in week 0.
using Week = uint16_t;
inline Week WeekOf(Day day) { return (day + 3) / 7; }  // 1970-01-01 was a Thursday.
inline std::chrono::sys_days MondayOf(Week week) {
  return std::chrono::sys_days(std::chrono::days(7 * week - 3));
}

// The keys of counts by time and dwell, which sort by the time.
struct DayAndSlot {
  static DayAndSlot Unpack(uint32_t key) {
    return {static_cast<Day>(key >> 8), static_cast<uint8_t>(key)};
  }
  uint32_t Pack() const { return day << 8 | slot; }

  Day day;
  uint8_t slot;  // Of a DwellTally.
};
struct WeekAndBin {
  static WeekAndBin Unpack(uint32_t key) {
    return {static_cast<Week>(key >> 8), static_cast<uint8_t>(key)};
  }
  uint32_t Pack() const { return week << 8 | bin; }

  Week week;
  uint8_t bin;
};

// How finely each ad's clicks are counted. Only the paper's vote needs them.
enum class AdDetail : uint8_t { kNone, kBins, kMilliseconds };

// The measured clicks of one ad in one segment of one app.
struct AdClicks {
  SparseCounts bins;      // By WeekAndBin.
  SparseCounts short_ms;  // Only with AdDetail::kMilliseconds.
};

struct AdEntry {
  std::string_view ad_id;
  std::string_view segment;
  const AdClicks* clicks;
};

// All clicks of one segment of one app.
struct SegmentClicks {
  int64_t clicks = 0;
  int64_t measured = 0;
  SparseCounts by_day;                        // By DayAndSlot.
  SparseCounts short_ms;                      // Dwell under kExactBelowMs, by the millisecond.
  std::array<SparseCounts, 2> by_conversion;  // By dwell bin, where `converted` is 0 and 1.
  int64_t priced = 0;                         // Clicks with a CPC.
  double spend_micros = 0;
  absl::flat_hash_map<int32_t, double> short_spend_micros;
  std::optional<std::chrono::sys_days> newest;
};

// Which of an app's clicks to use.
struct ClickSubset {
  std::optional<std::string_view> segment = {};
  std::optional<Week> week = {};
};

struct AppClicks {
  int64_t Sum(int64_t SegmentClicks::* count) const;
  // Each click has a weight of 1.
  DwellTally Tally(const ClickSubset& subset) const;

  std::string app_id;
  std::map<std::string, SegmentClicks> segments;  // "" holds the clicks that name none.
  std::vector<AdEntry> ads;                       // By ad id, and then by segment.
};

// Moving it keeps the views in `apps` valid.
struct ClickCounts {
  // The last date of any click.
  std::optional<std::chrono::sys_days> Newest() const;

  std::vector<AppClicks> apps;  // By id.
  std::vector<std::pair<std::string, AdClicks>> storage;
};

// Threads add rows through batches of their own. The result does not depend on their order.
class ClickCounter {
 public:
  class Batch {
   public:
    explicit Batch(ClickCounter& counter) : counter_(counter) {}
    void Add(const ClickRow& row);
    void Flush();

   private:
    struct AdUpdate {
      int64_t clicks;
      uint32_t week_and_bin;
      int32_t short_ms;  // Negative if the dwell is not short.
    };
    struct SegmentUpdate {
      int64_t clicks;
      int64_t cpc_micros;  // Negative if absent, as are the rest.
      int32_t short_ms;
      int32_t day;  // From 1970-01-01.
      int16_t bin;
      int8_t converted;
    };

    ClickCounter& counter_;
    ShardedTable<AdClicks>::Batch<AdUpdate> ads_;
    ShardedTable<SegmentClicks>::Batch<SegmentUpdate> segments_;
  };

  explicit ClickCounter(AdDetail ad_detail = AdDetail::kNone) : ad_detail_(ad_detail) {}

  absl::StatusOr<ClickCounts> Finish();

 private:
  const AdDetail ad_detail_;
  ShardedTable<AdClicks> ads_;            // By app, ad and segment, with NULs between.
  ShardedTable<SegmentClicks> segments_;  // By app and segment.
};

}  // namespace adrank
