#include "models/dwell/dwell_tally.h"

#include <algorithm>
#include <numeric>

namespace adrank {

std::optional<uint8_t> DwellTally::StepSlotOf(int64_t dwell_ms) {
  if (dwell_ms % kDwellStepsMs.front() != 0 || dwell_ms == 0 || dwell_ms >= kExactBelowMs)
    return std::nullopt;
  if (dwell_ms % 1000 == 0) return kFirstSecondSlot + dwell_ms / 1000 - 1;
  const int64_t step = std::gcd(dwell_ms, kDwellStepsMs.back());
  return kFirstStepSlot + (std::ranges::find(kDwellStepsMs, step) - kDwellStepsMs.begin());
}

void DwellTally::Add(int slot, double clicks, double weight) {
  slots[slot] += weight * clicks;
  if (slot <= kUnmeasuredSlot) squared_weights += weight * weight * clicks;
}

void DwellTally::Add(const DwellTally& other, double weight) {
  for (int slot = 0; slot < kSlots; ++slot) slots[slot] += weight * other.slots[slot];
  squared_weights += weight * weight * other.squared_weights;
}

BinCounts DwellTally::bins() const {
  BinCounts bins;
  std::copy_n(slots.begin(), bins.size(), bins.begin());
  return bins;
}

double DwellTally::From(int64_t from_ms) const {
  return std::reduce(slots.begin() + DwellBinOf(from_ms), slots.begin() + kUnmeasuredSlot);
}

double DwellTally::Between(int64_t from_ms, int64_t to_ms) const {
  return std::reduce(slots.begin() + DwellBinOf(from_ms), slots.begin() + DwellBinOf(to_ms));
}

int32_t DwellTally::ResolutionMs() const {
  // Three values are on a step of 100 ms by chance once in a million.
  constexpr double kLeastClicks = 3;
  constexpr double kShareOnStep = 0.9;
  const std::span<const double> by_second = std::span(slots).subspan(kFirstSecondSlot);
  const double whole_seconds = std::reduce(by_second.begin(), by_second.end());
  const auto on_step = [&](int32_t step) {
    double clicks = whole_seconds;
    for (int i = 0; i < kFirstSecondSlot - kFirstStepSlot; ++i)
      clicks += kDwellStepsMs[i] % step == 0 ? slots[kFirstStepSlot + i] : 0;
    return clicks;
  };
  const double all = Between(1, kExactBelowMs);
  if (all < kLeastClicks) return 1;
  int32_t resolution = 1;
  for (const int32_t step : kDwellStepsMs) {
    if (on_step(step) >= kShareOnStep * all) resolution = step;
  }
  // A minority in whole seconds would otherwise show as narrow components at 1 s and 2 s. It has to
  // be ten clicks, 4% of all, and three times as many as would fall on a second by chance.
  // The commonest second is left out, because alone it may be a time-out.
  const double minority = whole_seconds - std::ranges::max(by_second);
  const double by_chance = resolution / 1000.0;
  return minority >= std::max({10.0, 0.04 * all, 3 * by_chance * all}) ? 1000 : resolution;
}

}  // namespace adrank
