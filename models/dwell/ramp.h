// The one way in which the click fit draws a line: gradually, so that no single click crosses it.
#pragma once

#include <algorithm>

namespace adrank {

// 0 up to `from`, 1 from `to`, and straight in between.
struct Ramp {
  constexpr double operator()(double value) const {
    return std::clamp((value - from) / (to - from), 0.0, 1.0);
  }

  double from;
  double to;
};

}  // namespace adrank
