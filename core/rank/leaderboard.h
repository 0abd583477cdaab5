// A priority queue for a caller that adds many items and looks at few.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace adrank {

// Only the leading items are kept in order, in a heap. The rest are searched when those run out,
// for twice as many each time. So the best k of n items take about n comparisons whose outcome the
// processor can predict, and all n take O(n log n).
//
// `beats(a, b)` is a strict order, and the same in every call between two Clears. The invariant is
// that no item in rest_ beats bar_, and bar_ beats no item in leaders_.
template <typename Item>
class Leaderboard {
 public:
  // Once this has been called, adding up to `count` items does not allocate.
  void Reserve(size_t count) {
    leaders_.reserve(count);
    rest_.reserve(count);
  }

  // `wanted` is how many items the caller expects to look at.
  void Clear(size_t wanted) {
    leaders_.clear();
    rest_.clear();
    bar_.reset();
    batch_ = wanted;
  }

  template <typename Beats>
  [[gnu::always_inline]] void Add(const Item item, Beats beats) {
    if (bar_ && beats(item, *bar_)) {
      leaders_.push_back(item);
      std::push_heap(leaders_.begin(), leaders_.end(), Reversed(beats));
    } else {
      rest_.emplace_back() = item;
    }
  }

  // The best item for which `gone` is false, or null. Those before it are dropped for good.
  template <typename Beats, typename Gone>
  const Item* Best(Beats beats, Gone gone) {
    while (!leaders_.empty() || !rest_.empty()) {
      if (leaders_.empty()) Promote(beats);
      if (!gone(leaders_.front())) return &leaders_.front();
      std::pop_heap(leaders_.begin(), leaders_.end(), Reversed(beats));
      leaders_.pop_back();
    }
    return nullptr;
  }

 private:
  template <typename Beats>
  static auto Reversed(Beats beats) {
    return [beats](const Item& a, const Item& b) { return beats(b, a); };
  }

  // Items in order, the best first, are a heap already.
  template <typename Beats>
  void Promote(Beats beats) {
    if (rest_.size() <= batch_) {
      std::sort(rest_.begin(), rest_.end(), beats);
      leaders_.swap(rest_);
    } else {
      const auto end = rest_.begin() + static_cast<ptrdiff_t>(batch_);
      std::partial_sort(rest_.begin(), end, rest_.end(), beats);
      leaders_.assign(rest_.begin(), end);
      rest_.erase(rest_.begin(), end);
      batch_ *= 2;
    }
    bar_ = leaders_.back();
  }

  std::vector<Item> leaders_;
  std::vector<Item> rest_;
  std::optional<Item> bar_;  // The last item that Promote chose.
  size_t batch_ = 1;
};

}  // namespace adrank
