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

// Weeks start on Monday. 0 stands for no date.
uint16_t WeekOf(std::optional<std::chrono::sys_days> date);
std::chrono::sys_days MondayOf(uint16_t week);

// The measured clicks of one ad in one segment of one app.
struct AdClicks {
  SparseCounts bins;      // By week * 256 + dwell bin.
  SparseCounts short_ms;  // Only if the counter was asked for them.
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
  SparseCounts short_ms;                      // Dwell under kExactBelowMs, by the millisecond.
  std::array<SparseCounts, 2> by_conversion;  // By dwell bin, where `converted` is 0 and 1.
  int64_t priced = 0;                         // Clicks with a CPC.
  double spend_micros = 0;
  absl::flat_hash_map<int32_t, double> short_spend_micros;
  std::optional<std::chrono::sys_days> newest;
};

struct AppClicks {
  int64_t Sum(int64_t SegmentClicks::* count) const;

  std::string app_id;
  std::map<std::string, SegmentClicks> segments;  // "" holds the clicks that name none.
  std::vector<AdEntry> ads;                       // By ad id, and then by segment.
};

// Moving it keeps the views in `apps` valid.
struct ClickCounts {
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
      int32_t day;
      int16_t bin;
      int8_t converted;
    };

    ClickCounter& counter_;
    ShardedTable<AdClicks>::Batch<AdUpdate> ads_;
    ShardedTable<SegmentClicks>::Batch<SegmentUpdate> segments_;
  };

  // With `exact_by_ad`, each ad's short dwell is counted by the millisecond too.
  explicit ClickCounter(bool exact_by_ad = false) : exact_by_ad_(exact_by_ad) {}

  absl::StatusOr<ClickCounts> Finish();

 private:
  const bool exact_by_ad_;
  ShardedTable<AdClicks> ads_;            // By app, ad and segment, with NULs between.
  ShardedTable<SegmentClicks> segments_;  // By app and segment.
};

}  // namespace adrank
