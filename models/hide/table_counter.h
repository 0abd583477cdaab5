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

// The levels of several features as one key, each followed by a NUL.
void AppendLevel(std::string_view level, std::string& key);
std::vector<std::string_view> SplitLevels(std::string_view key);

// Thread-safe until Finish. The table does not depend on the order of the rows.
class TableCounter {
  struct ItemRows {
    std::vector<BinomialRow> rows;
  };

 public:
  class Batch {
   public:
    explicit Batch(TableCounter& counter) : counter_(counter) {}

    // With a `person`, all of that person's successes on the item count as one.
    void Add(std::string_view item, std::string_view context_key, double trials, double successes,
             std::string_view person = {});
    void Flush();

   private:
    TableCounter& counter_;
    ShardedTable<ItemRows>::Batch<BinomialRow> rows_;
  };

  explicit TableCounter(std::vector<Feature> context_features);

  // Refuses a feature with too many levels. Cheap enough to call after each chunk.
  absl::Status CheckLevels();

  // Makes the item appear in the table even if it has no rows.
  void AddItem(std::string_view item);

  // The table has the context factors only. `item_ids` is set to its items, sorted.
  BinomialTable Finish(std::vector<std::string>& item_ids);

 private:
  uint32_t ContextId(std::string_view key);

  const std::vector<Feature> features_;
  ShardedTable<uint32_t> context_ids_;  // From 1, in order of arrival.
  std::atomic<uint32_t> context_count_ = 0;
  std::mutex levels_mutex_;
  std::vector<StringMap<bool>> levels_;
  ShardedTable<ItemRows> items_;
  ShardedTable<std::vector<BinomialRow>> successes_by_person_;  // By item and person.
};

}  // namespace adrank
