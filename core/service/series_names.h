// The values of one metric label, and the counter slot of each.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"

namespace adrank {

// Names come from model and policy files, never from requests. A name keeps its slot for the life
// of the process, so that its counters go on across reloads; past the limit, names share "(other)".
// Thread-safe, and not used on the request path.
class SeriesNames {
 public:
  static constexpr uint16_t kUnnamed = 0;
  static constexpr uint16_t kOther = 1;

  SeriesNames(std::string_view unnamed, size_t limit) : capacity_(limit + 2) {
    SlotOf(unnamed);
    SlotOf("(other)");
  }

  uint16_t SlotOf(std::string_view name) {
    const std::lock_guard lock(mutex_);
    if (const uint16_t* slot = FindOrNull(slots_, name)) return *slot;
    if (names_.size() == capacity_) return kOther;
    names_.emplace_back(name);
    return slots_[names_.back()] = names_.size() - 1;
  }

  // By slot.
  std::vector<std::string> names() const {
    const std::lock_guard lock(mutex_);
    return names_;
  }

  size_t capacity() const { return capacity_; }

 private:
  const size_t capacity_;
  mutable std::mutex mutex_;
  StringMap<uint16_t> slots_;
  std::vector<std::string> names_;
};

}  // namespace adrank
