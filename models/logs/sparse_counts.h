// Counts by small integer key, in 8 bytes a key. There are tens of millions of them in a large fit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace adrank {

class SparseCounts {
 public:
  // `key` is below 2^24. A count stops at 2^40 - 1, which is past kMaxCount.
  void Add(uint32_t key, int64_t count) {
    const uint64_t empty = uint64_t{key} << kCountBits;
    const size_t at = PositionOf(key);
    if (at == cells_.size() || cells_[at] >> kCountBits != key) {
      // Doubling would leave a third of all memory unused.
      if (cells_.size() == cells_.capacity()) cells_.reserve(cells_.size() + cells_.size() / 4 + 3);
      cells_.insert(cells_.begin() + static_cast<ptrdiff_t>(at), empty);
    }
    cells_[at] = empty | std::min(kCountMask, (cells_[at] & kCountMask) + count);
  }

  // Starts loading what Add will read.
  void Prefetch() const {
    const size_t stride = std::max<size_t>(8, cells_.size() / 8);
    for (size_t i = 0; i < cells_.size(); i += stride) __builtin_prefetch(&cells_[i]);
  }

  // Calls `visit(key, count)` in key order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const uint64_t cell : cells_) {
      visit(static_cast<uint32_t>(cell >> kCountBits), static_cast<int64_t>(cell & kCountMask));
    }
  }

 private:
  static constexpr int kCountBits = 40;
  static constexpr uint64_t kCountMask = (uint64_t{1} << kCountBits) - 1;

  size_t PositionOf(uint64_t key) const {
    // In a large set, every key from this one up is usually there.
    if (cells_.size() > 1000) {
      const size_t guess = cells_.size() - 1 - ((cells_.back() >> kCountBits) - key);
      if (guess < cells_.size() && cells_[guess] >> kCountBits == key) return guess;
    }
    // A search without branches, which the processor could not predict.
    const uint64_t* first = cells_.data();
    size_t length = cells_.size();
    for (; length > 1; length -= length / 2)
      first = first[length / 2] < key << kCountBits ? first + length / 2 : first;
    return first - cells_.data() + (length == 1 && *first < key << kCountBits ? 1 : 0);
  }

  std::vector<uint64_t> cells_;
};

}  // namespace adrank
