// Counts trials and successes by item and context while a log is read, and makes a BinomialTable.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "models/hide/features.h"
#include "models/logs/sharded_table.h"
#include "models/stats/binomial_table.h"

namespace adrank {

// Thread-safe until Finish. The table does not depend on the order of the rows.
class TableCounter {
  struct ItemRows {
    std::vector<BinomialRow> rows;
  };

 public:
  static constexpr double kWeightStep = 1.0 / 4096;

  class Batch {
   public:
    explicit Batch(TableCounter& counter) : counter_(counter) {}

    // With a `person`, all of that person's successes on the item count as one. `weight` multiplies
    // both counts. It is a multiple of kWeightStep, so that sums are exact in any order.
    void Add(std::string_view item, std::string_view context_key, double trials, double successes,
             std::string_view person = {}, double weight = 1);
    void Flush();

   private:
    TableCounter& counter_;
    ShardedTable<ItemRows>::Batch<BinomialRow> rows_;
    // Rows of one context often follow each other, and its id is behind a lock.
    std::string last_key_;
    uint32_t last_context_ = 0;
  };

  explicit TableCounter(std::vector<Feature> context_features);

  // Refuses a feature with too many levels. Cheap enough to call after each chunk.
  absl::Status CheckLevels();

  // These make an item or a context appear in the table even if it has no rows. The context's
  // `earlier_trials` count towards which levels are common. They are not thread-safe.
  void AddItem(std::string_view item);
  void AddContext(std::string_view key, double earlier_trials);

  struct Context {
    std::string key;
    double trials;  // The earlier ones too.
  };

  // The table has the context factors only. `item_ids` is set to its items, and `found`, if
  // given, to its contexts. Both are sorted.
  BinomialTable Finish(std::vector<std::string>& item_ids, std::vector<Context>* found = nullptr);

 private:
  uint32_t ContextId(std::string_view key);

  const std::vector<Feature> features_;
  ShardedTable<uint32_t> context_ids_;  // From 1, in order of arrival.
  std::atomic<uint32_t> context_count_ = 0;
  std::mutex levels_mutex_;
  std::vector<StringMap<bool>> levels_;
  std::vector<std::pair<uint32_t, double>> earlier_trials_;  // With the context's id.
  ShardedTable<ItemRows> items_;
  // By item and person. A row's trials are the successes before they were weighted.
  ShardedTable<std::vector<BinomialRow>> successes_by_person_;
};

}  // namespace adrank
