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
    // A search without branches, which the processor could not predict.
    size_t at = 0;
    for (size_t length = cells_.size(); length > 0;) {
      const size_t half = length / 2;
      at += cells_[at + half] < empty ? length - half : 0;
      length = half;
    }
    if (at == cells_.size() || cells_[at] >> kCountBits != key) {
      // Doubling would leave a third of all memory unused.
      if (cells_.size() == cells_.capacity()) cells_.reserve(cells_.size() + cells_.size() / 4 + 3);
      cells_.insert(cells_.begin() + static_cast<ptrdiff_t>(at), empty);
    }
    cells_[at] = empty | std::min(kCountMask, (cells_[at] & kCountMask) + count);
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

  std::vector<uint64_t> cells_;
};

}  // namespace adrank
