#include "core/rank/ecpi_scan.h"

#include <algorithm>
#include <bit>

#include "core/model/limits.h"

// Highway compiles the block below once per instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/rank/ecpi_scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace adrank::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// At most 8 lanes, so that a mask's bits fit one byte.
using Wide = hn::CappedTag<double, 8>;
using Single = hn::CappedTag<double, 1>;

template <typename D>
HWY_INLINE size_t EcpiStep(D d, const int64_t* bids, const double* probabilities, int64_t min_bid,
                           double* ecpi) {
  const hn::RebindToSigned<D> integers;
  const auto bid = hn::LoadU(integers, bids);
  const auto p = hn::LoadU(d, probabilities);
  const auto bid_ok = hn::And(hn::Gt(bid, hn::Set(integers, min_bid - 1)),
                              hn::Lt(bid, hn::Set(integers, kMaxMoneyMicros + 1)));
  const auto ok = hn::And(hn::RebindMask(d, bid_ok),
                          hn::And(hn::Gt(p, hn::Zero(d)), hn::Le(p, hn::Set(d, 1.0))));
  hn::StoreU(hn::IfThenElse(ok, hn::Mul(hn::ConvertTo(d, bid), p), hn::Set(d, kOutOfAuction)), d,
             ecpi);
  return hn::Lanes(d) - hn::CountTrue(d, ok);
}

size_t ComputeEcpi(const int64_t* bids, const double* probabilities, size_t count, int64_t min_bid,
                   double* ecpi) {
  const size_t lanes = hn::Lanes(Wide());
  size_t out = 0;
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    out += EcpiStep(Wide(), bids + i, probabilities + i, min_bid, ecpi + i);
  }
  for (; i < count; ++i) out += EcpiStep(Single(), bids + i, probabilities + i, min_bid, ecpi + i);
  return out;
}

double MaxEcpi(const double* ecpi, size_t count) {
  const Wide d;
  auto highest = hn::Set(d, kOutOfAuction);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    highest = hn::Max(highest, hn::LoadU(d, ecpi + i));
  }
  double result = hn::GetLane(hn::MaxOfLanes(d, highest));
  for (; i < count; ++i) result = std::max(result, ecpi[i]);
  return result;
}

size_t SelectAtLeast(const double* ecpi, size_t count, double cut, uint32_t* positions) {
  const Wide d;
  size_t found = 0;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    uint8_t mask[8] = {};
    hn::StoreMaskBits(d, hn::Ge(hn::LoadU(d, ecpi + i), hn::Set(d, cut)), mask);
    for (unsigned bits = mask[0]; bits != 0; bits &= bits - 1) {
      positions[found++] = i + std::countr_zero(bits);
    }
  }
  for (; i < count; ++i) {
    if (ecpi[i] >= cut) positions[found++] = i;
  }
  return found;
}

}  // namespace adrank::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adrank {

HWY_EXPORT(ComputeEcpi);
HWY_EXPORT(MaxEcpi);
HWY_EXPORT(SelectAtLeast);

size_t ComputeEcpi(std::span<const int64_t> bids_micros, std::span<const double> probabilities,
                   int64_t min_bid_micros, double* ecpi) {
  return HWY_DYNAMIC_DISPATCH(ComputeEcpi)(bids_micros.data(), probabilities.data(),
                                           bids_micros.size(), min_bid_micros, ecpi);
}

double MaxEcpi(std::span<const double> ecpi) {
  return HWY_DYNAMIC_DISPATCH(MaxEcpi)(ecpi.data(), ecpi.size());
}

size_t SelectAtLeast(std::span<const double> ecpi, double cut, uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(SelectAtLeast)(ecpi.data(), ecpi.size(), cut, positions);
}

}  // namespace adrank
#endif
