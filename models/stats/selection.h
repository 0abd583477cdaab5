// Forward selection of terms by AIC.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/stats/regression.h"

namespace adrank {

// An interaction with more cells is not worth the cube of them, and is never selected.
inline constexpr size_t kMaxInteractionCells = 1200;

struct SelectionStep {
  std::vector<Term> terms;
  double deviance = 0;
  int parameters = 0;
  double aic = 0;
};

struct TermSelection {
  Regression fit;
  std::vector<SelectionStep> path;  // From the fixed terms on, one term a step.
};

// Starts from `fixed` and adds the best of `candidates` while that lowers AIC. As in R, an
// interaction may enter once both its factors are in. Interactions are first scored on the current
// residuals, and only the most promising are fitted. `start` is as in FitRegression.
absl::StatusOr<TermSelection> SelectForward(const BinomialTable& table, std::span<const Term> fixed,
                                            std::span<const Term> candidates,
                                            const RegressionOptions& options,
                                            const Regression* start = nullptr);

// Appends `term` unless it is there.
void AddTerm(const Term& term, std::vector<Term>& terms);

std::vector<Term> MainEffects(std::span<const int> factors);
std::vector<Term> Interactions(std::span<const int> factors);

// Reads a+b+a:b, or 1 for no terms. `factors` are those that may appear.
absl::StatusOr<std::vector<Term>> ParseTerms(std::string_view formula, const BinomialTable& table,
                                             std::span<const int> factors);

}  // namespace adrank
