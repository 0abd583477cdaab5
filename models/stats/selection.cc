#include "models/stats/selection.h"

#include <absl/strings/str_split.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace adrank {
namespace {

// Of the interactions, at each step. Under estimated variances a fit takes many more passes.
constexpr size_t kFittedPerStep = 3;
constexpr size_t kEstimatedPerStep = 2;
constexpr size_t kMaxEstimatedInteractions = 6;
// An interaction with more cells is not worth the cube of them.
constexpr size_t kMaxInteractionCells = 1200;

struct Residual {
  float value;
  float weight;
};

std::vector<Residual> ResidualsOf(const BinomialTable& table, const Regression& fit) {
  const Scorer scorer(fit, table);
  std::vector<Residual> residuals(table.rows.size());
  tbb::parallel_for(size_t{0}, table.item_count(), [&](size_t item) {
    for (size_t r = table.item_starts[item]; r < table.item_starts[item + 1]; ++r) {
      const BinomialRow& row = table.rows[r];
      const double rate = scorer.Rate(row.context, item);
      residuals[r] = {static_cast<float>(row.successes - row.trials * rate),
                      static_cast<float>(row.trials * rate * (1 - rate))};
    }
  });
  return residuals;
}

// By how many standard deviations Pearson's statistic over the term's cells is above what chance
// gives. Cells that expect almost nothing are damped, or one success in them would decide.
double Promise(const BinomialTable& table, const Regression& fit,
               std::span<const Residual> residuals, const Term& term) {
  std::vector<std::pair<double, double>> cells(table.CellCount(term));
  // An item's own effect has taken up most of what a term of items could explain.
  const bool absorbed = !fit.item_effects.empty() && table.SideOf(term) == Side::kItem;
  const double variance = fit.item_deviation * fit.item_deviation;
  for (size_t item = 0; item < table.item_count(); ++item) {
    const size_t first = table.item_starts[item];
    const size_t last = table.item_starts[item + 1];
    double item_weight = 0;
    for (size_t r = first; absorbed && r < last; ++r) item_weight += residuals[r].weight;
    for (size_t r = first; r < last; ++r) {
      auto& [residual, weight] = cells[table.CellOf(term, table.rows[r].context, item)];
      residual += residuals[r].value;
      weight += residuals[r].weight / (1 + variance * item_weight);
    }
  }
  double statistic = 0;
  double degrees = 0;
  for (const auto& [residual, weight] : cells) {
    statistic += residual * residual / (weight + 0.5);
    degrees += weight / (weight + 0.5);
  }
  for (const int factor : {term.first, *term.second}) {
    degrees *= 1 - 1 / static_cast<double>(table.factors[factor].levels.size());
  }
  return (statistic - degrees) / std::sqrt(2 * degrees + 1e-9);
}

std::vector<Term> WorthFitting(const BinomialTable& table, const Regression& fit,
                               std::span<const Term> candidates, bool estimated) {
  const std::vector<Term> present = fit.term_list();
  const auto has = [&](const Term& term) { return std::ranges::count(present, term) > 0; };
  const bool full =
      estimated &&
      std::cmp_greater_equal(
          std::ranges::count_if(present, [](const Term& term) { return term.second.has_value(); }),
          kMaxEstimatedInteractions);
  std::vector<Term> chosen;
  std::vector<std::pair<double, Term>> pairs;
  for (const Term& term : candidates) {
    if (has(term)) continue;
    if (!term.second) {
      chosen.push_back(term);
    } else if (!full && has({term.first}) && has({*term.second}) &&
               table.CellCount(term) <= kMaxInteractionCells &&
               fit.parameters + table.CellCount(term) <= kMaxCoefficients) {
      pairs.emplace_back(0, term);
    }
  }
  if (pairs.empty()) return chosen;
  const std::vector<Residual> residuals = ResidualsOf(table, fit);
  tbb::parallel_for(size_t{0}, pairs.size(), [&](size_t i) {
    pairs[i].first = Promise(table, fit, residuals, pairs[i].second);
  });
  std::ranges::sort(pairs, std::greater());
  pairs.resize(std::min(pairs.size(), estimated ? kEstimatedPerStep : kFittedPerStep));
  for (const auto& [promise, term] : pairs) {
    if (promise > (estimated ? 2 : -0.5)) chosen.push_back(term);
  }
  return chosen;
}

}  // namespace

absl::StatusOr<Selection> SelectForward(const BinomialTable& table, std::span<const Term> fixed,
                                        std::span<const Term> candidates,
                                        const RegressionOptions& options) {
  Selection selection;
  ADRANK_ASSIGN_OR_RETURN(selection.fit, FitRegression(table, fixed, options));
  while (true) {
    const Regression current = selection.fit;
    selection.path.push_back(
        {current.term_list(), current.deviance, current.parameters, current.aic});
    for (const Term& term :
         WorthFitting(table, current, candidates, options.penalty == Penalty::kEstimated)) {
      std::vector<Term> terms = current.term_list();
      terms.push_back(term);
      ADRANK_ASSIGN_OR_RETURN(Regression trial, FitRegression(table, terms, options, &current));
      if (trial.aic < selection.fit.aic - 1e-4) selection.fit = std::move(trial);
    }
    if (selection.fit.terms.size() == current.terms.size()) return selection;
  }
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
  const auto add = [&](const Term& term) {
    if (std::ranges::count(terms, term) == 0) terms.push_back(term);
  };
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
    for (const int factor : parts) add({factor});
    if (parts.size() == 2) add({parts[0], parts[1]});
  }
  return terms;
}

}  // namespace adrank
