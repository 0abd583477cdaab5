#include "models/stats/normal_cdf.h"

#include <array>
#include <numbers>

// Highway compiles the block below once per instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/stats/normal_cdf.cc"
#include <hwy/foreach_target.h>
// These two must come after it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace adrank::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The tail is exp(-z^2 / 2) P(|z|) / Q(|z|): approximation 5666 of Hart's Computer Approximations.
constexpr std::array kNumerator = {3.52624965998911e-2, 0.700383064443688, 6.37396220353165,
                                   33.912866078383,     112.079291497871,  221.213596169931,
                                   220.206867912376};
constexpr std::array kDenominator = {8.83883476483184e-2, 1.75566716318264, 16.064177579207,
                                     86.7807322029461,    296.564248779674, 637.333633378831,
                                     793.826512519948,    440.413735824752};

template <typename D, size_t N>
HWY_INLINE hn::Vec<D> Polynomial(D d, hn::Vec<D> x, const std::array<double, N>& coefficients) {
  auto sum = hn::Set(d, coefficients[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < N; ++i) sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[i]));
  return sum;
}

void NormalCdf(const double* x, size_t count, double mean, double sigma, double* cdf,
               double* by_mean, double* by_log_sigma) {
  const hn::CappedTag<double, kSimdDoubles> d;
  const auto per_sigma = hn::Set(d, 1 / sigma);
  const auto limit =
      hn::Set(d, 20.0);  // Keeps products clear of subnormal numbers, which are slow.
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto z = hn::Clamp(hn::Mul(hn::Sub(hn::LoadU(d, x + i), hn::Set(d, mean)), per_sigma),
                             hn::Neg(limit), limit);
    const auto bell = hn::Exp(d, hn::Mul(hn::Mul(z, z), hn::Set(d, -0.5)));
    const auto tail = hn::Div(hn::Mul(bell, Polynomial(d, hn::Abs(z), kNumerator)),
                              Polynomial(d, hn::Abs(z), kDenominator));
    hn::StoreU(hn::IfThenElse(hn::Lt(z, hn::Zero(d)), tail, hn::Sub(hn::Set(d, 1.0), tail)), d,
               cdf + i);
    const auto slope = hn::Mul(bell, hn::Set(d, -std::numbers::inv_sqrtpi / std::numbers::sqrt2));
    hn::StoreU(hn::Mul(slope, per_sigma), d, by_mean + i);
    hn::StoreU(hn::Mul(slope, z), d, by_log_sigma + i);
  }
}

}  // namespace adrank::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adrank {

HWY_EXPORT(NormalCdf);

void NormalCdf(const double* x, size_t count, double mean, double sigma, double* cdf,
               double* by_mean, double* by_log_sigma) {
  HWY_DYNAMIC_DISPATCH(NormalCdf)(x, count, mean, sigma, cdf, by_mean, by_log_sigma);
}

}  // namespace adrank
#endif
