#include "models/dwell/landmarks.h"

#include <algorithm>
#include <cmath>

#include "core/model/dwell_mixture.h"
#include "core/model/limits.h"
#include "models/dwell/dwell_bins.h"

namespace adrank {
namespace {

// The first whole millisecond in [low, high] at which `holds` is false. It must hold at `low`.
template <typename Predicate>
int32_t EndOf(Predicate holds, double low, double high) {
  constexpr double kPrecisionMs = 0.25;
  while (high - low > kPrecisionMs) {
    const double middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return static_cast<int32_t>(std::lround(high));
}

}  // namespace

int32_t CrossoverMs(const v1::DwellMixture& mixture) {
  const AccidentalPosterior posterior(mixture);
  const auto likely = [&](double ms) { return posterior.At(ms) > 0.5; };
  return likely(0) ? EndOf(likely, 0, kExactBelowMs) : 0;
}

std::optional<int32_t> LongClickMs(const v1::DwellMixture& mixture, double from_ms, double to_ms) {
  const auto density = [&](int from_end) {
    const auto& part = mixture.components(mixture.components_size() - from_end);
    return ComponentDensity(mixture.family(), part.weight(), part.location(), part.scale(),
                            part.shape());
  };
  const ComponentDensity shorter = density(2);
  const ComponentDensity longer = density(1);
  const auto is_short = [&](double ms) {
    const double x = LogSeconds(ms);
    return shorter.LogAt(x) > longer.LogAt(x);
  };
  to_ms = std::min<double>(to_ms, kMaxDwellMs);
  if (from_ms >= to_ms || !is_short(from_ms) || is_short(to_ms)) return std::nullopt;
  return EndOf(is_short, from_ms, to_ms);
}

v1::DwellMixture Rounded(v1::DwellMixture mixture) {
  // Adding 0 turns -0 into 0, which Protobuf leaves out.
  const auto rounded = [](double value) { return std::round(value * kMillion) / kMillion + 0.0; };
  for (v1::DwellMixture::Component& part : *mixture.mutable_components()) {
    part.set_weight(std::max(rounded(part.weight()), 1.0 / kMillion));
    part.set_location(rounded(part.location()));
    part.set_scale(rounded(part.scale()));
    part.set_shape(rounded(part.shape()));
  }
  return mixture;
}

}  // namespace adrank
