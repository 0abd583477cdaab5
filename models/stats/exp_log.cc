#include "models/stats/exp_log.h"

// Highway compiles the block below once per instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/stats/exp_log.cc"
#include <hwy/foreach_target.h>
// These must come after it.
#include <hwy/contrib/algo/transform-inl.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace adrank::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void ExpInPlace(double* values, size_t count) {
  hn::Transform(hn::ScalableTag<double>(), values, count,
                [](auto d, auto x) HWY_ATTR { return hn::Exp(d, x); });
}

void LogInPlace(double* values, size_t count) {
  hn::Transform(hn::ScalableTag<double>(), values, count,
                [](auto d, auto x) HWY_ATTR { return hn::Log(d, x); });
}

}  // namespace adrank::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adrank {

HWY_EXPORT(ExpInPlace);
HWY_EXPORT(LogInPlace);

void ExpInPlace(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(ExpInPlace)(values.data(), values.size());
}

void LogInPlace(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(LogInPlace)(values.data(), values.size());
}

}  // namespace adrank
#endif
