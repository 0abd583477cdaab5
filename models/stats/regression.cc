// The fit maximises, over the coefficients b and the items' effects e,
//
//   sum over rows of [k s - n ln(1 + exp s)] - sum of r b^2 / 2 - r_e sum of (e - m)^2 / 2,
//
// where a row has k successes in n trials, its score s is the sum of its coefficients and its
// item's effect, r is the ridge of a coefficient's term, and r_e and m are the ridge and the prior
// mean of the effects. The table's past adds to the first sum; see Design. Estimated ridges are
// updated between Newton's steps, by MacKay's rule (Bayesian Interpolation, 1992).
#include "models/stats/regression.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "models/stats/design.h"
#include "models/stats/ridge_search.h"
#include "models/stats/solver.h"

namespace adrank {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A fit takes 5 to 30 iterations, unless the likelihood has no maximum.
constexpr int kMaxIterations = 100;
// A ridge is the inverse variance of a normal prior. This one is a standard deviation of 2.
constexpr double kWeakRidge = 0.25;
// An estimated standard deviation starts at 0.5 in log odds.
constexpr double kFirstRidge = 4;
// Keeps the intercept finite in a log that has no successes, or no failures.
constexpr double kLastResortRidge = 0.01;
// Newton's step overshoots wildly where a rate is far too low. In log odds.
constexpr double kMaxStep = 2;
// A step that is halved this often is a millionth of Newton's, and is taken whatever it gains.
constexpr int kMaxHalvings = 20;
// The rounding error of the objective, as a share of it: when it has settled, and at worst.
constexpr double kUsualRounding = 1e-13;
constexpr double kWorstRounding = 1e-10;
// The fit has converged once a step is foreseen to gain less than this. Maximum likelihood is held
// to R's digits; with priors, a gain of 0.01 is a move of a seventh of a standard error.
constexpr double kExactTolerance = 1e-7;
constexpr double kShrunkenTolerance = 1e-2;

// The log-likelihood of the saturated model, and the log of the binomial coefficients.
Eigen::Array2d LikelihoodConstants(const BinomialTable& table) {
  const auto add_rows = [&](const tbb::blocked_range<size_t>& range, Eigen::Array2d sums) {
    for (const BinomialRow& row : std::span(table.rows).subspan(range.begin(), range.size())) {
      const double failures = row.trials - row.successes;
      if (row.successes <= 0 || failures <= 0) continue;
      int sign = 0;
      sums[0] += row.successes * std::log(row.successes / row.trials) +
                 failures * std::log1p(-row.successes / row.trials);
      sums[1] += lgamma_r(row.trials + 1, &sign) - lgamma_r(row.successes + 1, &sign) -
                 lgamma_r(failures + 1, &sign);
    }
    return sums;
  };
  return tbb::parallel_deterministic_reduce(
      tbb::blocked_range<size_t>(0, table.rows.size(), 1 << 16), Eigen::Array2d(0, 0), add_rows,
      [](const Eigen::Array2d& a, const Eigen::Array2d& b) -> Eigen::Array2d { return a + b; });
}

Totals TotalsWithPast(const BinomialTable& table) {
  Totals totals = TotalsOf(table);
  for (const Totals& item : table.past.items) totals.Add(item);
  return totals;
}

class Fitter {
 public:
  Fitter(const BinomialTable& table, std::span<const Term> terms, const RegressionOptions& options)
      : table_(table),
        terms_(terms),
        options_(options),
        estimated_(options.penalty == Penalty::kEstimated),
        design_(table, terms, !estimated_),
        totals_(TotalsWithPast(table)),
        term_ridges_(terms.size(), estimated_                          ? kFirstRidge
                                   : options.penalty == Penalty::kWeak ? kWeakRidge
                                                                       : 0),
        coefficients_(VectorXd::Zero(design_.size())),
        aliased_(design_.size()) {
    // Half a success and half a failure keep the start finite.
    coefficients_[design_.intercept()] = Logit((totals_.successes + 0.5) / (totals_.trials + 1));
    items_.values = items_.prior_means =
        VectorXd::Zero(options.item_effects ? static_cast<Eigen::Index>(table.item_count()) : 0);
    items_.ridge = kFirstRidge;
  }

  int size() const { return design_.size(); }

  // At the starting rate every row has a fair weight, so that only the design can make a column
  // dependent.
  void FindAliased() {
    sums_ = design_.Accumulate(coefficients_, nullptr);
    // The intercept comes first, as in R.
    std::vector<int> order(size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + design_.intercept(),
                order.begin() + design_.intercept() + 1);
    const MatrixXd whole = sums_.information.selfadjointView<Eigen::Lower>();
    const Solver solver(whole(order, order));
    for (int i = 0; i < size(); ++i) aliased_[order[i]] = solver.IsAliased(i);
  }

  int AliasedIn(size_t term) const {
    return static_cast<int>(std::ranges::count_if(design_.ColumnsOf(term), [&](int column) {
      return column != kNoColumn && aliased_[column];
    }));
  }

  void StartFrom(const Regression& start) {
    coefficients_[design_.intercept()] = start.intercept;
    for (const Regression::TermFit& fit : start.terms) {
      const size_t t = std::ranges::find(terms_, fit.term) - terms_.begin();
      if (t == terms_.size()) continue;
      ForColumns(t,
                 [&](size_t cell, int column) { coefficients_[column] = fit.coefficients[cell]; });
      if (estimated_ && fit.deviation > 0) term_ridges_[t] = RidgeNear(fit.deviation);
    }
    if (options_.item_effects && !start.item_effects.empty()) {
      items_.values = Eigen::Map<const VectorXd>(start.item_effects.data(), items_.values.size());
      items_.ridge = RidgeNear(start.item_deviation);
      items_.prior_means.setConstant(start.new_item_effect);
    }
  }

  // `sums_are_current` if FindAliased has left the sums at the starting values.
  Regression Run(bool sums_are_current) {
    if (!sums_are_current) Accumulate();
    bool converged = false;
    for (int iteration = 0; iteration < kMaxIterations && !converged; ++iteration) {
      const bool near = IsNearOptimum();
      const double ridge_change = near && estimated_ ? UpdateTermRidges() : 0;
      const double item_change = Step(near);
      const double tolerance =
          estimated_ || options_.item_effects ? kShrunkenTolerance : kExactTolerance;
      converged = near && std::max(ridge_change, item_change) < kDeviationTolerance &&
                  last_gain_ < tolerance + kUsualRounding * std::abs(sums_.log_likelihood);
    }
    return Result(converged);
  }

 private:
  // Variances wait until the coefficients are near their optimum for the present ones. A step that
  // changes all rates by the share x gains about x^2 / 2 for each success, so this is x < 0.3. A
  // log with hardly any successes would never get there without some that are added.
  bool IsNearOptimum() const {
    constexpr double kGainPerSuccess = 0.05;
    constexpr double kAddedSuccesses = 100;
    return last_gain_ < kGainPerSuccess * (totals_.successes + kAddedSuccesses);
  }

  template <typename Visit>
  void ForColumns(size_t term, Visit visit) const {
    const std::vector<int>& columns = design_.ColumnsOf(term);
    for (size_t cell = 0; cell < columns.size(); ++cell) {
      if (columns[cell] != kNoColumn && !aliased_[columns[cell]]) visit(cell, columns[cell]);
    }
  }

  void Accumulate() {
    sums_ = {};  // Frees the rows' weights first.
    sums_ = design_.Accumulate(coefficients_, options_.item_effects ? &items_ : nullptr);
  }

  VectorXd Ridges() const {
    VectorXd ridges = VectorXd::Zero(size());
    for (size_t t = 0; t < terms_.size(); ++t) {
      ForColumns(t, [&](size_t, int column) { ridges[column] = term_ridges_[t]; });
    }
    ridges[design_.intercept()] =
        totals_.successes > 0 && totals_.successes < totals_.trials ? 0 : kLastResortRidge;
    return ridges;
  }

  // The curvature of the objective, in which an aliased column stands alone.
  Solver Factor() const {
    MatrixXd matrix = sums_.information;
    matrix.diagonal() += Ridges();
    for (int column = 0; column < size(); ++column) {
      if (!aliased_[column]) continue;
      matrix.row(column).setZero();
      matrix.col(column).setZero();
      matrix(column, column) = 1;
    }
    return Solver(matrix);
  }

  VectorXd Gradient() const {
    VectorXd gradient = sums_.gradient - Ridges().cwiseProduct(coefficients_);
    for (int column = 0; column < size(); ++column) {
      if (aliased_[column]) gradient[column] = 0;
    }
    return gradient;
  }

  double Objective() const {
    return sums_.log_likelihood -
           (Ridges().dot(coefficients_.cwiseAbs2()) +
            items_.ridge * (items_.values - items_.prior_means).squaredNorm()) /
               2;
  }

  // Returns the largest change of a standard deviation.
  double UpdateTermRidges() {
    const std::vector<double> before = term_ridges_;
    // Further rounds on the same quadratic save passes over the rows, where they are the cheaper.
    // A round takes about size^3 operations, and a row as long as 300 of those.
    constexpr double kOperationsPerRow = 300;
    constexpr double kMaxRounds = 10;
    const double cost_in_rows = std::pow(size(), 3) / kOperationsPerRow;
    const int rounds = static_cast<int>(
        std::clamp(static_cast<double>(table_.rows.size()) / cost_in_rows, 1.0, kMaxRounds));
    for (int round = 0; round < rounds; ++round) {
      const Solver solver = Factor();
      const VectorXd optimum = coefficients_ + solver.Solve(Gradient());
      const ArrayXd variances = solver.InverseDiagonal();
      for (size_t t = 0; t < terms_.size(); ++t) {
        double determined = 0;
        double squares = 0;
        ForColumns(t, [&](size_t, int column) {
          determined += 1 - term_ridges_[t] * variances[column];
          squares += optimum[column] * optimum[column];
        });
        term_ridges_[t] = term_searches_[t].Limit(before[t], WantedRidge(determined, squares));
      }
    }
    double change = 0;
    for (size_t t = 0; t < terms_.size(); ++t)
      change = std::max(change, term_searches_[t].Moved(before[t], term_ridges_[t]));
    return change;
  }

  // How many of the items' degrees of freedom go to the intercept and the item terms instead:
  // r_e trace(H^-1 sum of t^2 x x'), where H is the information of those columns, x marks an item's
  // columns, and t = weight / (weight + r_e) is how far its own data are trusted.
  double SharedWithItemTerms() const {
    const Eigen::Index count = size() - design_.intercept();
    MatrixXd block = sums_.information.bottomRightCorner(count, count);
    constexpr double kRidgeOfEmptyColumn = 1e-9;
    block.diagonal() += Ridges().tail(count).cwiseMax(kRidgeOfEmptyColumn);
    MatrixXd overlap = MatrixXd::Zero(count, count);
    std::vector<int> columns;
    for (Eigen::Index item = 0; item < items_.values.size(); ++item) {
      const double trust = sums_.item_weights[item] / (sums_.item_weights[item] + items_.ridge);
      design_.ItemColumns(item, columns);
      for (const int a : columns) {
        for (const int b : columns)
          overlap(a - design_.intercept(), b - design_.intercept()) += trust * trust;
      }
    }
    return items_.ridge * Solver(block).Solve(overlap).trace();
  }

  // `pulls` is each item's weight times the effect that its data alone would give it.
  void UpdateItemPrior(const ArrayXd& pulls) {
    // These rounds read no rows, so the ridge is taken all the way to its fixed point.
    constexpr int kMaxRounds = 20;
    constexpr double kSettledShare = 1e-4;
    const ArrayXd weights = sums_.item_weights;
    const ArrayXd centered = pulls - weights * items_.prior_means.array();
    const double share =
        1 - SharedWithItemTerms() / ((weights / (weights + items_.ridge)).sum() + DBL_MIN);
    double ridge = items_.ridge;
    for (int round = 0; round < kMaxRounds; ++round) {
      const double next = item_search_.Limit(
          items_.ridge, WantedRidge(share * (weights / (weights + ridge)).sum(),
                                    (centered / (weights + ridge)).square().sum()));
      if (std::abs(std::exchange(ridge, next) / next - 1) < kSettledShare) break;
    }
    items_.ridge = ridge;
    // The effects are logs of expected odds ratios, so the doubt about each raises its prior mean.
    items_.prior_means = Convexity(totals_.rate()) / (weights + ridge);
  }

  // One Newton step, halved until it gains. Returns the change of the items' standard deviation.
  double Step(bool update_item_prior) {
    const double ridge_before = items_.ridge;
    const VectorXd gradient = Gradient();
    const VectorXd change = Factor().Solve(gradient);
    last_gain_ = gradient.dot(change) / 2;
    ArrayXd item_change;
    if (options_.item_effects) {
      const ArrayXd weights = sums_.item_weights;
      const ArrayXd pulls = (sums_.item_residuals - design_.WeightedShifts(sums_, change)).array() +
                            weights * items_.values.array();
      const auto target = [&] {
        return (pulls + items_.ridge * items_.prior_means.array()) / (weights + items_.ridge);
      };
      if (update_item_prior) UpdateItemPrior(pulls);
      item_change = (target() - items_.values.array()).cwiseMax(-kMaxStep).cwiseMin(kMaxStep);
      last_gain_ += (item_change.square() * (weights + items_.ridge)).mean() / 2;
    }
    const double before = Objective();
    const VectorXd origin = coefficients_;
    const VectorXd item_origin = items_.values;
    double length = std::min(1.0, kMaxStep / change.lpNorm<Eigen::Infinity>());
    for (int attempt = 0; attempt < kMaxHalvings; ++attempt, length /= 2) {
      coefficients_ = origin + length * change;
      items_.values = item_origin + length * item_change.matrix();
      Accumulate();
      // The step was made for the items' prior as it was, so allow it a small loss under the new
      // one.
      if (Objective() >=
          before - kWorstRounding * std::abs(before) - (update_item_prior ? last_gain_ : 0))
        break;
    }
    return item_search_.Moved(ridge_before, items_.ridge);
  }

  Regression Result(bool converged) const {
    const Solver solver = Factor();
    const ArrayXd errors = solver.InverseDiagonal().sqrt();
    Regression fit;
    fit.converged = converged;
    fit.intercept = coefficients_[design_.intercept()];
    fit.intercept_error = errors[design_.intercept()];
    fit.parameters = static_cast<int>(std::ranges::count(aliased_, false));
    double log_ridges = 0;
    for (size_t t = 0; t < terms_.size(); ++t) {
      const std::vector<double> zeros(design_.ColumnsOf(t).size());
      Regression::TermFit& term = fit.terms.emplace_back(
          terms_[t], zeros, zeros, estimated_ ? 1 / std::sqrt(term_ridges_[t]) : 0, AliasedIn(t));
      ForColumns(t, [&](size_t cell, int column) {
        term.coefficients[cell] = coefficients_[column];
        term.errors[cell] = errors[column];
        log_ridges += estimated_ ? std::log(term_ridges_[t]) : 0;
      });
    }
    if (options_.item_effects) {
      fit.item_effects.assign(items_.values.begin(), items_.values.end());
      fit.item_deviation = 1 / std::sqrt(items_.ridge);
      fit.new_item_effect = Convexity(totals_.rate()) / items_.ridge;
    }
    const Eigen::Array2d constants = LikelihoodConstants(table_);
    fit.deviance = 2 * (constants[0] - sums_.log_likelihood);
    fit.aic = 2 * fit.parameters - 2 * (sums_.log_likelihood + constants[1]);
    if (estimated_) {
      // By Laplace's approximation, -2 ln(marginal likelihood) is -2 (objective) + ln
      // det(curvature)
      // - sum of ln(ridge). The parameters that are left to count are the variances.
      const double item_volume =
          options_.item_effects ? (sums_.item_weights.array() / items_.ridge).log1p().sum() : 0;
      fit.aic = 2 * static_cast<double>(terms_.size() + 1) - 2 * (Objective() + constants[1]) +
                solver.LogDeterminant() - log_ridges + item_volume;
    }
    return fit;
  }

  const BinomialTable& table_;
  const std::span<const Term> terms_;
  const RegressionOptions options_;
  const bool estimated_;
  const Design design_;
  const Totals totals_;
  std::vector<double> term_ridges_;
  std::vector<RidgeSearch> term_searches_{terms_.size()};
  RidgeSearch item_search_;
  VectorXd coefficients_;
  std::vector<bool> aliased_;
  Design::ItemEffects items_;
  Design::Sums sums_;
  double last_gain_ = INFINITY;  // In the objective, as the last Newton step foresaw it.
};

}  // namespace

absl::StatusOr<Regression> FitRegression(const BinomialTable& table, std::span<const Term> terms,
                                         const RegressionOptions& options,
                                         const Regression* start) {
  Fitter fitter(table, terms, options);
  if (fitter.size() > kMaxCoefficients) {
    return Invalid(
        "the terms {} need {} coefficients, and the limit is {}; use fewer features, or fewer bins",
        table.FormulaOf(terms), fitter.size(), kMaxCoefficients);
  }
  if (options.penalty == Penalty::kNone) fitter.FindAliased();
  if (start != nullptr) fitter.StartFrom(*start);
  return fitter.Run(options.penalty == Penalty::kNone && start == nullptr && !options.item_effects);
}

std::vector<int> CountAliased(const BinomialTable& table, std::span<const Term> terms) {
  Fitter fitter(table, terms, {});
  fitter.FindAliased();
  std::vector<int> counts(terms.size());
  for (size_t t = 0; t < terms.size(); ++t) counts[t] = fitter.AliasedIn(t);
  return counts;
}

}  // namespace adrank
