// What the numbers of an app's billing terms mean: its threshold, its dwell step and its factor.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/model/limits.h"

namespace adrank {

// The dwell by which a click is judged. An app that reports in steps rounds down, so a value on a
// step stands for the whole step and counts as its middle.
inline int64_t JudgedDwellMs(int64_t dwell_ms, int32_t resolution_ms) {
  const bool on_step = resolution_ms > 1 && dwell_ms % resolution_ms == 0;
  return on_step && dwell_ms <= INT32_MAX ? dwell_ms + resolution_ms / 2 : dwell_ms;
}

inline bool IsAccidental(int64_t dwell_ms, int32_t threshold_ms, int32_t resolution_ms) {
  return JudgedDwellMs(dwell_ms, resolution_ms) < threshold_ms;
}

// A discount factor is applied in millionths, so that a charge is a product of whole numbers.
inline int32_t ToMillionths(double factor) {
  return static_cast<int32_t>(std::lround(factor * kMillion));
}

}  // namespace adrank
