// What a fitted Regression predicts. regression.cc fits it.
#include <tbb/parallel_for.h>

#include <algorithm>

#include "models/stats/regression.h"

namespace adrank {
namespace {

// The sum of the coefficients of one side's terms, at the levels that `level_of(factor)` gives.
template <typename LevelOf>
double SumOfTerms(const Regression& fit, const BinomialTable& table, Side side, LevelOf level_of) {
  double sum = 0;
  for (const Regression::TermFit& fitted : fit.terms) {
    const Term& term = fitted.term;
    if (table.SideOf(term) != side) continue;
    if (!level_of(term.first) || (term.second && !level_of(*term.second))) continue;
    sum += fitted.coefficients[table.CellAt(term, [&](int factor) { return *level_of(factor); })];
  }
  return sum;
}

double SumOfTermsOf(const Regression& fit, const BinomialTable& table, Side side, size_t member) {
  return SumOfTerms(fit, table, side, [&](int factor) {
    return std::optional(table.factors[factor].level_of[member]);
  });
}

}  // namespace

double Regression::ContextScore(const BinomialTable& table, size_t context) const {
  return SumOfTermsOf(*this, table, Side::kContext, context);
}

double Regression::ContextScore(const BinomialTable& table,
                                std::span<const std::optional<uint16_t>> levels) const {
  return SumOfTerms(*this, table, Side::kContext, [&](int factor) { return levels[factor]; });
}

double Regression::ItemScore(const BinomialTable& table, size_t item) const {
  return intercept + SumOfTermsOf(*this, table, Side::kItem, item) +
         (item_effects.empty() ? 0 : item_effects[item]);
}

const Regression::TermFit* Regression::Find(const Term& term) const {
  const auto found = std::ranges::find(terms, term, &TermFit::term);
  return found == terms.end() ? nullptr : &*found;
}

std::vector<Term> Regression::term_list() const {
  std::vector<Term> list(terms.size());
  std::ranges::transform(terms, list.begin(), &TermFit::term);
  return list;
}

Scorer::Scorer(const Regression& fit, const BinomialTable& table) : table_(table) {
  for (size_t i = 0; i < table.context_count; ++i)
    context_scores_.push_back(fit.ContextScore(table, i));
  for (size_t i = 0; i < table.item_count(); ++i) item_scores_.push_back(fit.ItemScore(table, i));
  for (const Regression::TermFit& term : fit.terms) {
    if (!table.SideOf(term.term)) cross_terms_.push_back(&term);
  }
}

double Scorer::Rate(size_t context, size_t item) const {
  double score = context_scores_[context] + item_scores_[item];
  for (const Regression::TermFit* term : cross_terms_)
    score += term->coefficients[table_.CellOf(term->term, context, item)];
  return Logistic(score);
}

std::vector<double> Scorer::RowRates() const {
  std::vector<double> rates(table_.rows.size());
  tbb::parallel_for(size_t{0}, table_.item_count(), [&](size_t item) {
    for (size_t r = table_.item_starts[item]; r < table_.item_starts[item + 1]; ++r)
      rates[r] = Rate(table_.rows[r].context, item);
  });
  return rates;
}

double Scorer::LogLoss(const BinomialTable& held_out) const {
  double loss = 0;
  for (size_t item = 0; item < held_out.item_count(); ++item) {
    for (const BinomialRow& row : held_out.RowsOf(item)) {
      const double rate = Rate(row.context, item);
      loss -= row.successes * std::log(rate) + (row.trials - row.successes) * std::log1p(-rate);
    }
  }
  return loss / TotalsOf(held_out).trials;
}

}  // namespace adrank
