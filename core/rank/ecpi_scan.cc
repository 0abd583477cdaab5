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

constexpr double kNoPriority = std::numeric_limits<double>::lowest();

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

// The probabilities that a bid needs, and 1 in place of one that it does not.
template <typename D>
HWY_INLINE hn::Vec<D> ClickOf(D d, const Candidates& candidates, size_t i) {
  const auto given = LoadOrZero(d, candidates.click_probabilities, i);
  if (candidates.bid_types.empty()) return given;
  return hn::IfThenElse(IsType(d, candidates, i, v1::CPM), hn::Set(d, 1.0), given);
}
template <typename D>
HWY_INLINE hn::Vec<D> ConversionOf(D d, const Candidates& candidates, size_t i) {
  return hn::IfThenElse(IsType(d, candidates, i, v1::CPA),
                        LoadOrZero(d, candidates.conversion_probabilities, i), hn::Set(d, 1.0));
}

// The one place where a bid becomes a value; the header has the equations.
template <typename D>
HWY_INLINE hn::Vec<D> ValueOf(D d, const Candidates& candidates, size_t i, hn::Vec<D> bid) {
  const auto by_click = hn::Mul(bid, ClickOf(d, candidates, i));
  if (candidates.bid_types.empty()) return by_click;
  return hn::IfThenElse(IsType(d, candidates, i, v1::CPM),
                        hn::Div(bid, hn::Set(d, kImpressionsPerMille)),
                        hn::Mul(by_click, ConversionOf(d, candidates, i)));
}

double OneEcpi(const Candidates& candidates, size_t position, double bid) {
  return hn::GetLane(ValueOf(Single(), candidates, position, hn::Set(Single(), bid)));
}

// Each lane keeps the best (priority, eCPI) that it has seen, and TopOfLanes finds the best lane.
template <typename D>
HWY_INLINE void KeepTop(D d, const Candidates& candidates, size_t i, hn::Vec<D> ecpi,
                        hn::Vec<D>& top_priority, hn::Vec<D>& highest) {
  if (!candidates.tiered()) {
    highest = hn::Max(highest, ecpi);
    return;
  }
  const auto none = hn::Set(d, kNoEcpi);
  const auto priority = hn::IfThenElse(
      hn::Gt(ecpi, none), AsDoubles(d, candidates.priorities.data() + i), hn::Set(d, kNoPriority));
  highest = hn::Max(hn::IfThenElse(hn::Gt(priority, top_priority), none, highest),
                    hn::IfThenElse(hn::Lt(priority, top_priority), none, ecpi));
  top_priority = hn::Max(top_priority, priority);
}

template <typename D>
HWY_INLINE TopTier TopOfLanes(D d, const Candidates& candidates, hn::Vec<D> top_priority,
                              hn::Vec<D> highest) {
  if (!candidates.tiered()) return {0, hn::GetLane(hn::MaxOfLanes(d, highest))};
  const auto top = hn::MaxOfLanes(d, top_priority);
  highest = hn::IfThenElse(hn::Eq(top_priority, top), highest, hn::Set(d, kNoEcpi));
  return {hn::GetLane(top), hn::GetLane(hn::MaxOfLanes(d, highest))};
}

template <typename D>
HWY_INLINE EcpiScan ComputeWith(D d, const Candidates& candidates, const AuctionSettings& settings,
                                double* ecpi) {
  const size_t count = candidates.size();
  const auto zero = hn::Zero(d);
  const auto none = hn::Set(d, kNoEcpi);
  const auto one = hn::Set(d, 1.0);
  const auto never = hn::Set(d, std::numeric_limits<double>::max());
  const auto cpc_floor =
      hn::Set(d, static_cast<double>(std::max<int64_t>(settings.floor_micros, 1)));
  const auto ecpi_floor = hn::Set(d, settings.floor_ecpi_micros());
  auto highest = none;
  auto top_priority = hn::Set(d, kNoPriority);
  auto lowest = zero;
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t i = std::min(next, count - hn::Lanes(d));
    const auto bid = AsDoubles(d, candidates.bids_micros.data() + i);
    const auto value = ValueOf(d, candidates, i, bid);
    const auto click = ClickOf(d, candidates, i);
    const auto own_floor = LoadOrZero(d, candidates.candidate_floors_micros, i);
    // Comparisons are the scarce instructions, so all the lower limits of a bid make one, and so do
    // the two probabilities: if either is NaN, the value is too, and fails its floor.
    auto lowest_bid = cpc_floor;
    auto lower_probability = click;
    auto higher_probability = click;
    if (!candidates.bid_types.empty()) {
      const auto known =
          hn::Or(IsType(d, candidates, i, v1::CPM), IsType(d, candidates, i, v1::CPA));
      lowest_bid = hn::IfThenElse(IsType(d, candidates, i, v1::CPC), cpc_floor,
                                  hn::IfThenElse(known, one, never));
      lower_probability = hn::Min(click, ConversionOf(d, candidates, i));
      higher_probability = hn::Max(click, ConversionOf(d, candidates, i));
    }
    auto ok = hn::And(hn::And(hn::Gt(lower_probability, zero), hn::Le(higher_probability, one)),
                      hn::And(hn::Ge(value, ecpi_floor), hn::Le(bid, hn::Set(d, kMaxMoneyMicros))));
    if (!candidates.candidate_floors_micros.empty()) {
      lowest_bid = hn::Max(lowest_bid, own_floor);
      ok = hn::And(ok, hn::Ge(own_floor, zero));
    }
    auto result = hn::IfThenElse(hn::And(ok, hn::Ge(bid, lowest_bid)), value, none);
    // A house ad is not sold, so it needs no type or probability, and only its own floor applies.
    if (candidates.tiered())
      result = hn::IfThenZeroElse(hn::Eq(hn::Or(bid, own_floor), zero), result);
    hn::StoreU(result, d, ecpi + i);
    KeepTop(d, candidates, i, result, top_priority, highest);
    lowest = hn::Min(lowest, result);
  }
  return {TopOfLanes(d, candidates, top_priority, highest), !hn::AllFalse(d, hn::Lt(lowest, zero))};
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
HWY_INLINE TopTier FindTopWith(D d, const Candidates& candidates, const double* ecpi) {
  auto top_priority = hn::Set(d, kNoPriority);
  auto highest = hn::Set(d, kNoEcpi);
  for (size_t next = 0; next < candidates.size(); next += hn::Lanes(d)) {
    const size_t i = std::min(next, candidates.size() - hn::Lanes(d));
    KeepTop(d, candidates, i, hn::LoadU(d, ecpi + i), top_priority, highest);
  }
  return TopOfLanes(d, candidates, top_priority, highest);
}

TopTier FindTopTier(const Candidates& candidates, const double* ecpi) {
  return candidates.size() < hn::Lanes(Wide()) ? FindTopWith(Single(), candidates, ecpi)
                                               : FindTopWith(Wide(), candidates, ecpi);
}

// `priorities` is null without tiers.
template <typename D>
HWY_INLINE Selection SelectWith(D d, size_t count, const int32_t* priorities, double priority,
                                double cut, const double* ecpi, uint32_t* positions) {
  const auto none = hn::Set(d, kNoEcpi);
  auto highest = none;
  size_t found = 0;
  // The lanes' results are gathered a word at a time. A branch on each vector would be mispredicted
  // once for every candidate that is selected.
  constexpr size_t kWordBits = 64;
  for (size_t first = 0; first < count; first += kWordBits) {
    uint64_t word = 0;
    for (size_t next = first; next < std::min(count, first + kWordBits); next += hn::Lanes(d)) {
      const size_t i = std::min(next, count - hn::Lanes(d));
      auto values = hn::LoadU(d, ecpi + i);
      if (priorities != nullptr) {
        values = hn::IfThenElse(hn::Eq(AsDoubles(d, priorities + i), hn::Set(d, priority)), values,
                                none);
      }
      const auto selected = hn::Ge(values, hn::Set(d, cut));
      highest = hn::Max(highest, hn::IfThenElse(selected, none, values));
      uint8_t mask[8] = {};
      hn::StoreMaskBits(d, selected, mask);
      // The lanes that the step before has seen are shifted out.
      word |= uint64_t{mask[0]} >> (next - i) << (next - first);
    }
    for (; word != 0; word &= word - 1) positions[found++] = first + std::countr_zero(word);
  }
  return {found, hn::GetLane(hn::MaxOfLanes(d, highest))};
}

Selection SelectAtLeast(const Candidates& candidates, double priority, double cut,
                        const double* ecpi, uint32_t* positions) {
  const size_t count = candidates.size();
  const int32_t* priorities = candidates.tiered() ? candidates.priorities.data() : nullptr;
  if (count < hn::Lanes(Wide()))
    return SelectWith(Single(), count, priorities, priority, cut, ecpi, positions);
  return candidates.tiered() ? SelectWith(Wide(), count, priorities, priority, cut, ecpi, positions)
                             : SelectWith(Wide(), count, nullptr, priority, cut, ecpi, positions);
}

}  // namespace adrank::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace adrank {

HWY_EXPORT(ComputeEcpi);
HWY_EXPORT(SelectAtLeast);
HWY_EXPORT(FindTopTier);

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

TopTier FindTopTier(const Candidates& candidates, const double* ecpi) {
  return HWY_DYNAMIC_DISPATCH(FindTopTier)(candidates, ecpi);
}

Selection SelectAtLeast(const Candidates& candidates, double priority, double cut,
                        const double* ecpi, uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(SelectAtLeast)(candidates, priority, cut, ecpi, positions);
}

}  // namespace adrank
#endif
