#include "models/stats/past.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "models/stats/selection.h"

namespace adrank {
namespace {

// Scales the rows and the columns of an interaction's cells until each expects the successes that
// it had. What a row or a column has in common is the main effect's evidence, and would count
// twice.
void RemoveMainEffects(std::span<Past::Cell> cells, size_t width,
                       std::span<const double> odds_ratios) {
  // The margins are nearly right to begin with.
  constexpr int kRounds = 3;
  // Is added to both sides, so that a row without successes keeps some of its weight.
  constexpr double kAddedSuccesses = 1;
  for (int round = 0; round < 2 * kRounds; ++round) {
    const auto line_of = [&](size_t cell) { return round % 2 == 0 ? cell / width : cell % width; };
    std::vector<Past::Cell> lines(std::max(width, cells.size() / width),
                                  {kAddedSuccesses, kAddedSuccesses});
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      lines[line_of(cell)].expected += cells[cell].expected * odds_ratios[cell];
      lines[line_of(cell)].successes += cells[cell].successes;
    }
    for (size_t cell = 0; cell < cells.size(); ++cell)
      cells[cell].expected *= lines[line_of(cell)].successes / lines[line_of(cell)].expected;
  }
}

std::vector<Past::Cell> CellEvidence(const BinomialTable& table, const Regression& fit,
                                     std::span<const double> row_rates, const Term& term) {
  std::vector<double> odds_ratios(table.CellCount(term), 1);
  if (const Regression::TermFit* fitted = fit.Find(term)) {
    std::ranges::transform(fitted->coefficients, odds_ratios.begin(),
                           [](double coefficient) { return std::exp(coefficient); });
  }
  std::vector<Past::Cell> cells(odds_ratios.size());
  std::ranges::copy(table.past.OfTerm(term), cells.begin());
  for (size_t item = 0; item < table.item_count(); ++item) {
    for (size_t r = table.item_starts[item]; r < table.item_starts[item + 1]; ++r) {
      const BinomialRow& row = table.rows[r];
      const size_t cell = table.CellOf(term, row.context, item);
      cells[cell].expected += row.trials * row_rates[r] / odds_ratios[cell];
      cells[cell].successes += row.successes;
    }
  }
  if (term.second) RemoveMainEffects(cells, table.factors[*term.second].levels.size(), odds_ratios);
  return cells;
}

std::vector<Totals> ItemEvidence(const BinomialTable& table, const Regression& fit,
                                 std::span<const double> row_rates) {
  std::vector<Totals> items(table.item_count());
  for (size_t item = 0; item < items.size(); ++item) {
    Totals& evidence = items[item] = table.past.OfItem(item);
    const double rate = Logistic(fit.ItemScore(table, item));
    for (size_t r = table.item_starts[item]; r < table.item_starts[item + 1]; ++r)
      evidence.Add({table.rows[r].trials * row_rates[r] / rate, table.rows[r].successes});
    evidence.trials = std::max(evidence.trials, evidence.successes);
  }
  return items;
}

}  // namespace

std::vector<Totals> ItemEvidence(const BinomialTable& table, const Regression& fit) {
  return ItemEvidence(table, fit, Scorer(fit, table).RowRates());
}

Past Summarize(const BinomialTable& table, const Regression& fit) {
  std::vector<int> factors(table.factors.size());
  std::iota(factors.begin(), factors.end(), 0);
  std::vector<Term> terms = fit.term_list();
  for (const Term& term : Interactions(factors)) {
    if (table.CellCount(term) <= kMaxInteractionCells) AddTerm(term, terms);
  }
  // The items' own evidence is all that the terms of items need.
  std::erase_if(terms, [&](const Term& term) { return table.SideOf(term) == Side::kItem; });

  const std::vector<double> rates = Scorer(fit, table).RowRates();
  Past past = {ItemEvidence(table, fit, rates), {}};
  for (const Term& term : terms) past.cells.try_emplace(term);
  tbb::parallel_for(size_t{0}, terms.size(), [&](size_t t) {
    past.cells.at(terms[t]) = CellEvidence(table, fit, rates, terms[t]);
  });
  return past;
}

}  // namespace adrank
