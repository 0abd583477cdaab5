// One table of counts that all reading threads add to, so that memory follows the number of
// distinct keys and not the number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/hash.h"

namespace adrank {

template <typename Value>
class ShardedTable {
  // A key that is hashed once, for its shard and for the map in it.
  struct HashedKey {
    friend bool operator==(const HashedKey& key, const std::string& other) {
      return key.text == other;
    }

    std::string_view text;
    uint64_t hash;
  };
  // A key is hashed part by part, between its NULs, so that a batch can hash the parts where they
  // lie. Reading back a key that it has just joined would stall the processor.
  static uint64_t WithPart(uint64_t hash, std::string_view part) {
    return part.empty() ? hash : StableHash(part, hash);
  }
  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view key) const {
      uint64_t hash = 0;
      for (const auto part : std::views::split(key, '\0'))
        hash = WithPart(hash, {part.begin(), part.end()});
      return hash;
    }
    size_t operator()(const HashedKey& key) const { return key.hash; }
  };

 public:
  static constexpr size_t kShards = 64;

  // Collects one chunk's updates by shard, so that each lock is taken once, and so that the cache
  // misses of a large table can overlap.
  template <typename Update>
  class Batch {
   public:
    // The key is `parts`, which hold no NUL, with NULs between.
    template <size_t Count>
    void Add(const std::string_view (&parts)[Count], const Update& update) {
      const uint32_t start = keys_used_;
      uint64_t hash = 0;
      for (const std::string_view part : parts) {
        const size_t end = keys_used_ + part.size() + 1;
        if (keys_.size() < end) keys_.resize(2 * end);  // With NULs.
        part.copy(&keys_[keys_used_], part.size());
        keys_used_ = end;
        hash = WithPart(hash, part);
      }
      pending_[ShardOf(hash)].push_back({hash, start, keys_used_ - start - 1, update});
    }

    // Calls `apply(value, update)` for each, a little after `prefetch(value)`, and empties the
    // batch. The order of chunks varies from run to run, so the result must not depend on it.
    template <typename Apply, typename Prefetch>
    void Flush(ShardedTable& table, Apply apply, Prefetch prefetch) {
      constexpr size_t kAhead = 8;
      // Threads start at different shards, or they would queue behind each other all the way.
      const size_t first = table.next_start_.fetch_add(kShards / 2 + 5, std::memory_order_relaxed);
      std::vector<Value*> values;
      for (size_t step = 0; step < kShards; ++step) {
        std::vector<Entry>& entries = pending_[(first + step) % kShards];
        Shard& shard = table.shards_[(first + step) % kShards];
        const std::lock_guard lock(shard.mutex);
        values.resize(entries.size());
        // Growing moves the values, so then they are looked up again.
        for (size_t capacity = SIZE_MAX;
             std::exchange(capacity, shard.map.capacity()) != shard.map.capacity();) {
          for (size_t i = 0; i < entries.size(); ++i) {
            if (i + kAhead < entries.size()) shard.map.prefetch(KeyOf(entries[i + kAhead]));
            values[i] = &shard.At(KeyOf(entries[i]));
          }
        }
        for (size_t i = 0; i < entries.size(); ++i) {
          if (i + kAhead < entries.size()) prefetch(*values[i + kAhead]);
          apply(*values[i], entries[i].update);
        }
        entries.clear();
      }
      keys_.clear();
      keys_used_ = 0;
    }

   private:
    struct Entry {
      uint64_t hash;
      uint32_t key_start;
      uint32_t key_size;
      Update update;
    };

    HashedKey KeyOf(const Entry& entry) const {
      return {{keys_.data() + entry.key_start, entry.key_size}, entry.hash};
    }

    std::string keys_;
    uint32_t keys_used_ = 0;
    std::array<std::vector<Entry>, kShards> pending_;
  };

  // Calls `apply(value)` under the key's lock, and returns what it returns.
  template <typename Apply>
  auto Update(std::string_view key, Apply apply) {
    const uint64_t hash = Hash()(key);
    Shard& shard = shards_[ShardOf(hash)];
    const std::lock_guard lock(shard.mutex);
    return apply(shard.At({key, hash}));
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
    Value& At(const HashedKey& key) {
      const auto found = map.find(key);
      return found != map.end() ? found->second : map[std::string(key.text)];
    }

    std::mutex mutex;
    absl::flat_hash_map<std::string, Value, Hash, std::equal_to<>> map;
  };

  // The top bits, which the maps inside do not use.
  static size_t ShardOf(uint64_t hash) { return hash >> 58; }

  std::array<Shard, kShards> shards_;
  std::atomic<size_t> next_start_ = 0;
};

}  // namespace adrank
