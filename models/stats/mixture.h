// Mixtures of one to three components, fitted to a histogram by EM.
//
// The likelihood is that of the intervals, given that a value fell inside the histogram at all:
//
//   ln L = sum_b n_b ln( (F(e_{b+1}) - F(e_b)) / (F(e_last) - F(e_0)) )
//
// so it is right for coarse bins, and for logs whose zeros and longest visits were left out.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/stats/families.h"

namespace adrank {

inline constexpr int kMaxComponents = 3;

struct Histogram {
  double total() const;

  std::vector<double> edges;   // Ascending, and one more than the counts.
  std::vector<double> counts;  // Some are above 0.
  double min_scale = 0.01;     // Without a floor, a component could collapse onto one bin.
};

struct Mixture {
  std::span<const Component> components() const { return std::span(parts).first(size); }

  v1::DwellFamily family = v1::LOG_NORMAL;
  int size = 0;
  std::array<Component, kMaxComponents> parts = {};  // By median, once fitted.
  double log_likelihood = 0;
};

enum class Criterion : uint8_t { kAic, kBic };

// With 3K - 1 parameters. Lower is better.
double CriterionOf(const Mixture& mixture, Criterion criterion, double count);

// The best fit found with one, two and three components. The starts are fixed, so equal histograms
// give equal fits. `thorough` runs every start to the end, not just those that lead early on.
std::array<Mixture, kMaxComponents> FitMixtures(const Histogram& histogram, v1::DwellFamily family,
                                                bool thorough = false);

const Mixture& ChooseMixture(std::span<const Mixture> fits, Criterion criterion, double count);

// The local optimum that EM reaches from `start`.
Mixture RefineMixture(const Histogram& histogram, const Mixture& start);

// How many of the histogram's values each component accounts for.
std::array<double, kMaxComponents> ComponentCounts(const Histogram& histogram,
                                                   const Mixture& mixture);

}  // namespace adrank
