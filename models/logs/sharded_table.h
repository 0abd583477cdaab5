// One table of counts that all reading threads add to, so that memory follows the number of
// distinct keys and not the number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/hash.h"

namespace adrank {

template <typename Value>
class ShardedTable {
 public:
  static constexpr size_t kShards = 64;

  // Collects one chunk's updates by shard, so that each lock is taken once and each shard is in the
  // cache while it is worked on.
  template <typename Update>
  class Batch {
   public:
    void Add(std::string_view key, const Update& update) {
      Pending& pending = pending_[ShardOf(key)];
      pending.keys += key;
      pending.updates.emplace_back(pending.keys.size(), update);
    }

    // Calls `apply(value, update)` for each, and empties the batch. The order of chunks varies from
    // run to run, so the result must not depend on it.
    template <typename Apply>
    void Flush(ShardedTable& table, Apply apply) {
      for (size_t i = 0; i < kShards; ++i) {
        Pending& pending = pending_[i];
        Shard& shard = table.shards_[i];
        const std::lock_guard lock(shard.mutex);
        size_t start = 0;
        for (const auto& [end, update] : pending.updates) {
          apply(shard.At(std::string_view(pending.keys).substr(start, end - start)), update);
          start = end;
        }
        pending.keys.clear();
        pending.updates.clear();
      }
    }

   private:
    struct Pending {
      std::string keys;
      std::vector<std::pair<size_t, Update>> updates;
    };
    std::array<Pending, kShards> pending_;
  };

  // Calls `apply(value)` under the key's lock, and returns what it returns.
  template <typename Apply>
  auto Update(std::string_view key, Apply apply) {
    Shard& shard = shards_[ShardOf(key)];
    const std::lock_guard lock(shard.mutex);
    return apply(shard.At(key));
  }

  // Empties the table into a list in key order, which is the same whatever the order of the rows.
  std::vector<std::pair<std::string, Value>> TakeSorted() {
    size_t size = 0;
    for (const Shard& shard : shards_) size += shard.map.size();
    std::vector<std::pair<std::string, Value>> entries;
    entries.reserve(size);
    for (Shard& shard : shards_) {
      for (auto& [key, value] : shard.map) entries.emplace_back(key, std::move(value));
      shard.map = {};
    }
    std::ranges::sort(entries, {}, &std::pair<std::string, Value>::first);
    return entries;
  }

 private:
  struct Shard {
    Value& At(std::string_view key) {
      const auto found = map.find(key);
      return found != map.end() ? found->second : map[std::string(key)];
    }

    std::mutex mutex;
    StringMap<Value> map;
  };

  // The top bits, which the maps inside do not use.
  static size_t ShardOf(std::string_view key) { return StableHash(key) >> 58; }

  std::array<Shard, kShards> shards_;
};

}  // namespace adrank
