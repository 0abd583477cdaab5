// Exponentials and logarithms of many values at once, on the widest vectors that the processor has.
// Eigen's use only those that every processor has.
#pragma once

#include <span>

namespace adrank {

// Each is within a few units in the last place.
void ExpInPlace(std::span<double> values);
void LogInPlace(std::span<double> values);  // Every value is above 0.

}  // namespace adrank
