// Clicks counted by their dwell: all that the default estimator needs to know of them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "models/dwell/dwell_bins.h"

namespace adrank {

// The steps, in milliseconds, in which an app may report dwell and still be measured.
inline constexpr std::array kDwellStepsMs = {50, 100, 200, 250, 500, 1000};

// A count is a sum of weights, as older clicks count for less. The counts lie in numbered slots,
// which model files store: first the dwell bins, then the clicks without dwell, and then the dwells
// under kExactBelowMs that are on a step: by their longest step, or by the second if they are
// whole.
struct DwellTally {
  static constexpr int kUnmeasuredSlot = kMaxDwellBins;
  static constexpr int kFirstStepSlot = kUnmeasuredSlot + 1;
  static constexpr int kFirstSecondSlot = kFirstStepSlot + kDwellStepsMs.size() - 1;
  static constexpr int kSlots = kFirstSecondSlot + kExactBelowMs / 1000 - 1;

  // The second slot in which a click with this dwell is counted, if it is on a step.
  static std::optional<uint8_t> StepSlotOf(int64_t dwell_ms);

  void Add(int slot, double clicks, double weight = 1);
  void Add(const DwellTally& other, double weight = 1);

  BinCounts bins() const;
  double clicks() const { return measured() + unmeasured(); }
  double measured() const { return From(0); }
  double unmeasured() const { return slots[kUnmeasuredSlot]; }
  double zeros() const { return slots[0]; }
  // The clicks from the bin that holds `from_ms` up to, and without, the bin that holds `to_ms`.
  double Between(int64_t from_ms, int64_t to_ms) const;
  double From(int64_t from_ms) const;

  // How many clicks of equal weight one unit of a count is as precise as: the sum of the weights
  // over the sum of their squares.
  double precision() const { return squared_weights > 0 ? clicks() / squared_weights : 1; }

  // The step in which dwell is reported. If some clients of an app report whole seconds and others
  // do not, it is a second.
  int32_t ResolutionMs() const;

  std::array<double, kSlots> slots = {};
  double squared_weights = 0;  // The sum over all clicks.
};

}  // namespace adrank
