#include "core/rank/ecpi_scan.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/model/limits.h"

// Highway compiles the block below once per instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/rank/ecpi_scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace adrank::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Each loop takes Wide vectors, or Single ones for an array shorter than that. Its last vector
// overlaps the one before, so a step must be safe to repeat. Wide has at most 8 lanes, so that a
// mask's bits fit one byte.
using Wide = hn::CappedTag<double, 8>;
using Single = hn::CappedTag<double, 1>;

// All numbers are compared as doubles, in which every legal one is exact.
template <typename D>
HWY_INLINE hn::Vec<D> AsDoubles(D d, const double* values) {
  return hn::LoadU(d, values);
}
template <typename D>
HWY_INLINE hn::Vec<D> AsDoubles(D d, const int64_t* values) {
  return hn::ConvertTo(d, hn::LoadU(hn::RebindToSigned<D>(), values));
}
template <typename D>
HWY_INLINE hn::Vec<D> AsDoubles(D d, const int32_t* values) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<int32_t, D>(), values));
}
template <typename D, typename Value>
HWY_INLINE hn::Vec<D> LoadOrZero(D d, std::span<const Value> array, size_t i) {
  return array.empty() ? hn::Zero(d) : AsDoubles(d, array.data() + i);
}

template <typename D>
HWY_INLINE hn::Mask<D> IsType(D d, const Candidates& candidates, size_t i, v1::BidType type) {
  return hn::Eq(AsDoubles(d, candidates.bid_types.data() + i), hn::Set(d, type));
}

template <typename D>
HWY_INLINE hn::Mask<D> IsProbability(D d, hn::Vec<D> p) {
  return hn::And(hn::Gt(p, hn::Zero(d)), hn::Le(p, hn::Set(d, 1.0)));
}

// The one place where a bid becomes a value; the header has the equations.
template <typename D>
HWY_INLINE hn::Vec<D> ValueOf(D d, const Candidates& candidates, size_t i, hn::Vec<D> bid) {
  const auto cpc = hn::Mul(bid, LoadOrZero(d, candidates.click_probabilities, i));
  if (candidates.bid_types.empty()) return cpc;
  const auto cpa = hn::Mul(cpc, LoadOrZero(d, candidates.conversion_probabilities, i));
  const auto cpm = hn::Div(bid, hn::Set(d, kImpressionsPerMille));
  return hn::IfThenElse(IsType(d, candidates, i, v1::CPM), cpm,
                        hn::IfThenElse(IsType(d, candidates, i, v1::CPA), cpa, cpc));
}

double OneEcpi(const Candidates& candidates, size_t position, double bid) {
  return hn::GetLane(ValueOf(Single(), candidates, position, hn::Set(Single(), bid)));
}

template <typename D>
HWY_INLINE EcpiScan ComputeWith(D d, const Candidates& candidates, const AuctionSettings& settings,
                                double* ecpi) {
  const size_t count = candidates.size();
  const auto zero = hn::Zero(d);
  const auto none = hn::Set(d, kNoEcpi);
  const auto cpc_floor = hn::Set(d, static_cast<double>(settings.floor_micros));
  const auto ecpi_floor = hn::Set(d, settings.floor_ecpi_micros());
  auto highest = none;
  auto lowest = zero;
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t i = std::min(next, count - hn::Lanes(d));
    const auto bid = AsDoubles(d, candidates.bids_micros.data() + i);
    const auto value = ValueOf(d, candidates, i, bid);
    const auto has_click = IsProbability(d, LoadOrZero(d, candidates.click_probabilities, i));
    auto ok = hn::And(has_click, hn::Ge(bid, cpc_floor));
    if (!candidates.bid_types.empty()) {
      const auto converts = IsProbability(d, LoadOrZero(d, candidates.conversion_probabilities, i));
      const auto cpa_ok = hn::And(IsType(d, candidates, i, v1::CPA), hn::And(has_click, converts));
      ok = hn::Or(hn::And(IsType(d, candidates, i, v1::CPC), ok),
                  hn::Or(IsType(d, candidates, i, v1::CPM), cpa_ok));
    }
    ok = hn::And(ok, hn::And(hn::Gt(bid, zero), hn::Le(bid, hn::Set(d, kMaxMoneyMicros))));
    auto result = hn::IfThenElse(hn::And(ok, hn::Ge(value, ecpi_floor)), value, none);
    // A house ad is not sold, so it needs no type or probability, and only its own floor applies.
    if (candidates.tiered()) result = hn::IfThenZeroElse(hn::Eq(bid, zero), result);
    if (!candidates.candidate_floors_micros.empty()) {
      const auto floor = AsDoubles(d, candidates.candidate_floors_micros.data() + i);
      result = hn::IfThenElse(hn::And(hn::Ge(floor, zero), hn::Ge(bid, floor)), result, none);
    }
    hn::StoreU(result, d, ecpi + i);
    highest = hn::Max(highest, result);
    lowest = hn::Min(lowest, result);
  }
  return {hn::GetLane(hn::MaxOfLanes(d, highest)), !hn::AllFalse(d, hn::Lt(lowest, zero))};
}

EcpiScan ComputeEcpi(const Candidates& candidates, const AuctionSettings& settings, double* ecpi) {
  if (candidates.size() < hn::Lanes(Wide()))
    return ComputeWith(Single(), candidates, settings, ecpi);
  // From a local copy the compiler sees which arrays are empty, and drops their tests from the
  // loop.
  if (candidates.bid_types.empty() && candidates.candidate_floors_micros.empty() &&
      !candidates.tiered()) {
    const Candidates cpc_only = {.bids_micros = candidates.bids_micros,
                                 .click_probabilities = candidates.click_probabilities};
    return ComputeWith(Wide(), cpc_only, settings, ecpi);
  }
  return ComputeWith(Wide(), Candidates(candidates), settings, ecpi);
}

template <typename D>
HWY_INLINE Taken TakeWith(D d, double* ecpi, size_t count, double cut, uint32_t* positions) {
  const auto none = hn::Set(d, kNoEcpi);
  auto highest = none;
  size_t found = 0;
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t i = std::min(next, count - hn::Lanes(d));
    auto values = hn::LoadU(d, ecpi + i);
    const auto taken = hn::Ge(values, hn::Set(d, cut));
    if (!hn::AllFalse(d, taken)) {
      uint8_t mask[8] = {};
      hn::StoreMaskBits(d, taken, mask);
      for (unsigned bits = mask[0]; bits != 0; bits &= bits - 1) {
        positions[found++] = i + std::countr_zero(bits);
      }
      values = hn::IfThenElse(taken, none, values);
      hn::StoreU(values, d, ecpi + i);
    }
    highest = hn::Max(highest, values);
  }
  return {found, hn::GetLane(hn::MaxOfLanes(d, highest))};
}

Taken TakeAtLeast(double* ecpi, size_t count, double cut, uint32_t* positions) {
  return count < hn::Lanes(Wide()) ? TakeWith(Single(), ecpi, count, cut, positions)
                                   : TakeWith(Wide(), ecpi, count, cut, positions);
}

template <typename D>
HWY_INLINE Tier CopyTierWith(D d, const double* ecpi, size_t count, const int32_t* priorities,
                             double below, double* tier_ecpi) {
  const auto none = hn::Set(d, kNoEcpi);
  const auto no_tier = hn::Set(d, std::numeric_limits<double>::lowest());
  auto top = no_tier;
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t i = std::min(next, count - hn::Lanes(d));
    const auto priority = AsDoubles(d, priorities + i);
    const auto counts =
        hn::And(hn::Gt(AsDoubles(d, ecpi + i), none), hn::Lt(priority, hn::Set(d, below)));
    top = hn::Max(top, hn::IfThenElse(counts, priority, no_tier));
  }
  top = hn::MaxOfLanes(d, top);
  auto highest = none;
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t i = std::min(next, count - hn::Lanes(d));
    const auto values =
        hn::IfThenElse(hn::Eq(AsDoubles(d, priorities + i), top), AsDoubles(d, ecpi + i), none);
    hn::StoreU(values, d, tier_ecpi + i);
    highest = hn::Max(highest, values);
  }
  return {hn::GetLane(top), hn::GetLane(hn::MaxOfLanes(d, highest))};
}

Tier CopyNextTier(const double* ecpi, size_t count, const int32_t* priorities, double below,
                  double* tier_ecpi) {
  return count < hn::Lanes(Wide())
             ? CopyTierWith(Single(), ecpi, count, priorities, below, tier_ecpi)
             : CopyTierWith(Wide(), ecpi, count, priorities, below, tier_ecpi);
}

}  // namespace adrank::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adrank {

HWY_EXPORT(ComputeEcpi);
HWY_EXPORT(TakeAtLeast);
HWY_EXPORT(CopyNextTier);

double Ecpi(const Candidates& candidates, size_t position, int64_t bid_micros) {
  // A house ad's probabilities may be anything, even NaN.
  if (bid_micros == 0) return 0;
  return HWY_STATIC_DISPATCH(OneEcpi)(candidates, position, static_cast<double>(bid_micros));
}

EcpiScan ComputeEcpi(const Candidates& candidates, const AuctionSettings& settings, double* ecpi) {
  return HWY_DYNAMIC_DISPATCH(ComputeEcpi)(candidates, settings, ecpi);
}

v1::RejectReason WhyOut(const Candidates& candidates, size_t position) {
  const auto lacks = [&](std::span<const double> probabilities) {
    const double p = Candidates::OrZero(probabilities, position);
    return !(p > 0 && p <= 1);
  };
  const int64_t bid = candidates.bids_micros[position];
  const int type = candidates.bid_type(position);
  if (bid < (candidates.tiered() ? 0 : 1) || bid > kMaxMoneyMicros) return v1::INVALID_BID;
  if (bid > 0) {
    if (type != v1::CPC && type != v1::CPM && type != v1::CPA) return v1::INVALID_BID_TYPE;
    if (type != v1::CPM && lacks(candidates.click_probabilities))
      return v1::INVALID_CLICK_PROBABILITY;
    if (type == v1::CPA && lacks(candidates.conversion_probabilities)) {
      return v1::INVALID_CONVERSION_PROBABILITY;
    }
  }
  const int64_t floor = candidates.own_floor_micros(position);
  return floor < 0 || floor > kMaxMoneyMicros ? v1::INVALID_FLOOR : v1::BELOW_FLOOR;
}

Taken TakeAtLeast(std::span<double> ecpi, double cut, uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(TakeAtLeast)(ecpi.data(), ecpi.size(), cut, positions);
}

Tier CopyNextTier(std::span<const double> ecpi, const int32_t* priorities, double below,
                  double* tier_ecpi) {
  return HWY_DYNAMIC_DISPATCH(CopyNextTier)(ecpi.data(), ecpi.size(), priorities, below, tier_ecpi);
}

}  // namespace adrank
#endif
