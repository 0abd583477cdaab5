// The dwells at which one kind of click gives way to the next in a fitted mixture.
#pragma once

#include <cstdint>
#include <optional>

#include "adrank/v1/model.pb.h"

namespace adrank {

enum class ThresholdRule : uint8_t {
  kCenter,     // The paper's: the center of the accidents, which flags about half of them.
  kCrossover,  // Where a click becomes more likely deliberate than accidental.
};

// Where the first component stops being the likelier cause, up to kExactBelowMs. 0 if it never is.
int32_t CrossoverMs(const v1::DwellMixture& mixture);

// Where the last component overtakes the one before it, if that is between `from_ms` and `to_ms`.
std::optional<int32_t> LongClickMs(const v1::DwellMixture& mixture, double from_ms, double to_ms);

// `mixture` to six decimals, which is how a model holds it. Further digits are noise.
v1::DwellMixture Rounded(v1::DwellMixture mixture);

}  // namespace adrank
