#include "models/stats/selection.h"

#include <absl/strings/str_split.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace adrank {
namespace {

// How interactions are screened. Under estimated variances a fit takes many more passes, so fewer
// are tried.
struct Screen {
  size_t fitted_per_step;
  size_t max_interactions;
  double min_promise;
};
// AIC takes a term whose promise is sqrt(degrees / 2), and the score only approximates that. So
// this leaves out just the terms that do worse than chance.
constexpr Screen kClassicalScreen = {3, SIZE_MAX, -0.5};
// Chance passes two standard deviations for about one term in twenty-five.
constexpr Screen kEstimatedScreen = {2, 6, 2};

// A smaller fall of AIC is within the tolerance of the fits, as when a term is wholly aliased.
constexpr double kMinAicFall = 1e-4;

// Successes less those expected, and the variance of that.
struct Residual {
  void Add(const Totals& counts, double rate) {
    value += counts.successes - counts.trials * rate;
    variance += counts.trials * rate * (1 - rate);
  }

  double value = 0;
  double variance = 0;
};

// Scores interactions on the residuals of a fit, without fitting them.
class Residuals {
 public:
  Residuals(const BinomialTable& table, const Regression& fit)
      : table_(table), rates_(Scorer(fit, table).RowRates()), items_(table.item_count()) {
    for (size_t item = 0; item < items_.size(); ++item) {
      Residual& residual = items_[item];
      for (size_t r = table.item_starts[item]; r < table.item_starts[item + 1]; ++r)
        residual.Add({table.rows[r].trials, table.rows[r].successes}, rates_[r]);
      residual.Add(table.past.OfItem(item), Logistic(fit.ItemScore(table, item)));
      // An item's own effect has taken up most of what a term of items could explain.
      residual.variance /= 1 + fit.item_deviation * fit.item_deviation * residual.variance;
    }
  }

  // By how many standard deviations Pearson's statistic over the term's cells is above what chance
  // gives: (statistic - degrees) / sqrt(2 degrees).
  double PromiseOf(const Term& term) const {
    // Is added to each cell's variance, or one success where almost none is expected would decide.
    constexpr double kDamping = 0.5;
    double statistic = 0;
    double degrees = 0;
    for (const auto& [value, variance] : ByCell(term)) {
      statistic += value * value / (variance + kDamping);
      degrees += variance / (variance + kDamping);
    }
    // The main effects have taken a row and a column.
    for (const int factor : {term.first, *term.second})
      degrees *= 1 - 1 / static_cast<double>(table_.factors[factor].levels.size());
    return degrees > 0 ? (statistic - degrees) / std::sqrt(2 * degrees) : 0;
  }

 private:
  std::vector<Residual> ByCell(const Term& term) const {
    std::vector<Residual> cells(table_.CellCount(term));
    const std::span<const Past::Cell> past = table_.past.OfTerm(term);
    for (size_t cell = 0; cell < past.size(); ++cell)
      cells[cell] = {past[cell].successes - past[cell].expected, past[cell].expected};
    const bool of_items = table_.SideOf(term) == Side::kItem;
    for (size_t item = 0; item < items_.size(); ++item) {
      if (of_items) {
        Residual& cell = cells[table_.CellOf(term, 0, item)];
        cell = {cell.value + items_[item].value, cell.variance + items_[item].variance};
        continue;
      }
      for (size_t r = table_.item_starts[item]; r < table_.item_starts[item + 1]; ++r) {
        const BinomialRow& row = table_.rows[r];
        cells[table_.CellOf(term, row.context, item)].Add({row.trials, row.successes}, rates_[r]);
      }
    }
    return cells;
  }

  const BinomialTable& table_;
  const std::vector<double> rates_;  // By row.
  std::vector<Residual> items_;
};

// The main effects that `fit` lacks, and the interactions that pass the screen.
std::vector<Term> WorthFitting(const BinomialTable& table, const Regression& fit,
                               std::span<const Term> candidates, const Screen& screen) {
  const auto has = [&](const Term& term) { return fit.Find(term) != nullptr; };
  const auto is_pair = [](const Regression::TermFit& term) { return term.term.second.has_value(); };
  const bool has_room =
      std::cmp_less(std::ranges::count_if(fit.terms, is_pair), screen.max_interactions);
  std::vector<Term> chosen;
  std::vector<std::pair<double, Term>> pairs;  // With their promise.
  for (const Term& term : candidates) {
    if (has(term)) continue;
    if (!term.second) {
      chosen.push_back(term);
    } else if (has_room && has({term.first}) && has({*term.second}) &&
               table.CellCount(term) <= kMaxInteractionCells &&
               fit.parameters + table.CellCount(term) <= kMaxCoefficients) {
      pairs.emplace_back(0, term);
    }
  }
  if (pairs.empty()) return chosen;
  const Residuals residuals(table, fit);
  tbb::parallel_for(size_t{0}, pairs.size(),
                    [&](size_t i) { pairs[i].first = residuals.PromiseOf(pairs[i].second); });
  std::ranges::sort(pairs, std::greater());
  pairs.resize(std::min(pairs.size(), screen.fitted_per_step));
  for (const auto& [promise, term] : pairs) {
    if (promise > screen.min_promise) chosen.push_back(term);
  }
  return chosen;
}

}  // namespace

absl::StatusOr<TermSelection> SelectForward(const BinomialTable& table, std::span<const Term> fixed,
                                            std::span<const Term> candidates,
                                            const RegressionOptions& options,
                                            const Regression* start) {
  const Screen screen =
      options.penalty == Penalty::kEstimated ? kEstimatedScreen : kClassicalScreen;
  TermSelection selection;
  ADRANK_ASSIGN_OR_RETURN(selection.fit, FitRegression(table, fixed, options, start));
  while (true) {
    const Regression current = selection.fit;
    selection.path.push_back(
        {current.term_list(), current.deviance, current.parameters, current.aic});
    for (const Term& term : WorthFitting(table, current, candidates, screen)) {
      std::vector<Term> terms = current.term_list();
      terms.push_back(term);
      ADRANK_ASSIGN_OR_RETURN(Regression trial, FitRegression(table, terms, options, &current));
      if (trial.aic < selection.fit.aic - kMinAicFall) selection.fit = std::move(trial);
    }
    if (selection.fit.terms.size() == current.terms.size()) return selection;
  }
}

void AddTerm(const Term& term, std::vector<Term>& terms) {
  if (std::ranges::count(terms, term) == 0) terms.push_back(term);
}

std::vector<Term> MainEffects(std::span<const int> factors) {
  std::vector<Term> terms;
  for (const int factor : factors) terms.push_back({factor});
  return terms;
}

std::vector<Term> Interactions(std::span<const int> factors) {
  std::vector<Term> terms;
  for (const int first : factors) {
    for (const int second : factors) {
      if (first < second) terms.push_back({first, second});
    }
  }
  return terms;
}

absl::StatusOr<std::vector<Term>> ParseTerms(std::string_view formula, const BinomialTable& table,
                                             std::span<const int> factors) {
  std::vector<Term> terms;
  for (const std::string& text :
       std::vector<std::string>(absl::StrSplit(std::string(formula), '+'))) {
    if (Trim(text) == "1") continue;
    std::vector<int> parts;
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(text, ':'))) {
      const auto found = std::ranges::find(factors, Trim(name),
                                           [&](int factor) { return table.factors[factor].name; });
      if (found == factors.end()) {
        return Invalid("{} is not among the features that these terms may use: {}",
                       Quoted(Trim(name)), Printable(table.FormulaOf(MainEffects(factors))));
      }
      parts.push_back(*found);
    }
    std::ranges::sort(parts);
    if (parts.size() > 2 || (parts.size() == 2 && parts[0] == parts[1])) {
      return Invalid("{} is not a feature or a pair of two", Quoted(text));
    }
    // Treatment coding leaves out of an interaction what its main effects cover.
    for (const int factor : parts) AddTerm({factor}, terms);
    if (parts.size() == 2) AddTerm({parts[0], parts[1]}, terms);
  }
  return terms;
}

}  // namespace adrank
