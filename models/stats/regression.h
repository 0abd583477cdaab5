// Logistic regression on a BinomialTable, by Newton's method: the one engine behind the hide models
// and the click model.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/base/status.h"
#include "models/stats/binomial_table.h"

namespace adrank {

// Time grows with the cube of this.
inline constexpr int kMaxCoefficients = 3000;

inline double Logistic(double score) { return 1 / (1 + std::exp(-score)); }
inline double Logit(double rate) { return std::log(rate / (1 - rate)); }

enum class Penalty : uint8_t {
  // Maximum likelihood with treatment coding, as R's glm does it.
  kNone,
  // The same with a fixed normal prior of standard deviation 2, which keeps a level without
  // successes from going to minus infinity and otherwise changes little.
  kWeak,
  // Every level has a coefficient, and each term's are normal with a variance that is estimated by
  // marginal likelihood. So it does not matter which level is called what.
  kEstimated,
};

struct RegressionOptions {
  Penalty penalty = Penalty::kNone;
  // An effect per item too, whose variance is estimated whatever the penalty on the terms.
  bool item_effects = false;
};

struct Regression {
  struct TermFit {
    Term term;
    std::vector<double> coefficients;  // By cell; 0 where it has no column.
    std::vector<double> errors;        // Standard errors; 0 where it has no column or is aliased.
    double deviation = 0;              // The estimated spread of the coefficients.
    int aliased = 0;  // Columns that earlier ones determine, and that are left at 0.
  };

  // Of only the terms of one side. The item's has the intercept and the item's effect.
  double ContextScore(const BinomialTable& table, size_t context) const;
  double ItemScore(const BinomialTable& table, size_t item) const;
  // For a context that need not be in the table. A term with a level that is absent adds nothing.
  double ContextScore(const BinomialTable& table,
                      std::span<const std::optional<uint16_t>> levels) const;
  // Null if the model lacks the term.
  const TermFit* Find(const Term& term) const;
  std::vector<Term> term_list() const;

  double intercept = 0;
  double intercept_error = 0;
  std::vector<TermFit> terms;

  // Each is the log of the expected odds ratio, so that rates built from them are calibrated.
  std::vector<double> item_effects;
  double item_deviation = 0;
  double new_item_effect = 0;  // That of an item without data.

  double deviance = 0;
  int parameters = 0;  // Columns that are not aliased.
  // As in R. With estimated variances, it is from the marginal likelihood and counts those.
  double aic = 0;
  bool converged = false;
};

// `start` is a fit on the same table whose terms, where they recur, give the starting values.
absl::StatusOr<Regression> FitRegression(const BinomialTable& table, std::span<const Term> terms,
                                         const RegressionOptions& options,
                                         const Regression* start = nullptr);

// By term, the columns that earlier ones determine under treatment coding. Context terms count as
// earlier than item terms.
std::vector<int> CountAliased(const BinomialTable& table, std::span<const Term> terms);

// The fitted rate of any item in any context. The table and the fit outlive it.
class Scorer {
 public:
  Scorer(const Regression& fit, const BinomialTable& table);
  double Rate(size_t context, size_t item) const;
  // The rate of each of the table's own rows.
  std::vector<double> RowRates() const;
  // Per trial, on other rows of the same items and contexts.
  double LogLoss(const BinomialTable& held_out) const;

 private:
  const BinomialTable& table_;
  std::vector<double> context_scores_;
  std::vector<double> item_scores_;
  std::vector<const Regression::TermFit*> cross_terms_;
};

}  // namespace adrank
