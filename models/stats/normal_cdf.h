// The normal distribution at many points at once: the inner loop of the mixture fit.
#pragma once

#include <cstddef>

namespace adrank {

inline constexpr size_t kSimdDoubles = 8;

// With z = (x - mean) / sigma, writes Phi(z) and its derivatives by the mean and by ln(sigma).
// `count` is a multiple of kSimdDoubles. The absolute error is below 1e-14.
void NormalCdf(const double* x, size_t count, double mean, double sigma, double* cdf,
               double* by_mean, double* by_log_sigma);

}  // namespace adrank
