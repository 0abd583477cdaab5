#include "models/stats/binomial_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace adrank {
namespace {

// Numbers the distinct combinations of the levels of `factors` that `count` contexts or items have,
// and rewrites the factors by those numbers. Returns each one's number.
std::vector<uint32_t> Regroup(std::span<Factor> factors, size_t count) {
  std::vector<uint32_t> groups(count);
  for (const Factor& factor : factors) {
    absl::flat_hash_map<std::pair<uint32_t, uint16_t>, uint32_t> numbers;
    for (size_t i = 0; i < count; ++i) {
      groups[i] =
          numbers.try_emplace({groups[i], factor.level_of[i]}, numbers.size()).first->second;
    }
  }
  for (Factor& factor : factors) {
    std::vector<uint16_t> by_group(count == 0 ? 0 : std::ranges::max(groups) + 1);
    for (size_t i = 0; i < count; ++i) by_group[groups[i]] = factor.level_of[i];
    factor.level_of = std::move(by_group);
  }
  return groups;
}

}  // namespace

std::span<const Past::Cell> Past::OfTerm(const Term& term) const {
  const auto found = cells.find(term);
  return found == cells.end() ? std::span<const Cell>() : found->second;
}

std::vector<int> BinomialTable::FactorsOn(Side side) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(factors); ++i) {
    if (factors[i].side == side) found.push_back(i);
  }
  return found;
}

std::optional<Side> BinomialTable::SideOf(const Term& term) const {
  const Side side = factors[term.first].side;
  return term.second && factors[*term.second].side != side ? std::nullopt : std::optional(side);
}

std::string BinomialTable::NameOf(const Term& term) const {
  return factors[term.first].name + (term.second ? ":" + factors[*term.second].name : "");
}

std::string BinomialTable::FormulaOf(std::span<const Term> terms) const {
  std::string formula;
  for (const Term& term : terms) formula += (formula.empty() ? "" : "+") + NameOf(term);
  return terms.empty() ? "1" : formula;
}

size_t BinomialTable::CellCount(const Term& term) const {
  return factors[term.first].levels.size() *
         (term.second ? factors[*term.second].levels.size() : 1);
}

std::vector<Totals> TotalsBy(const BinomialTable& table, Side side) {
  std::vector<Totals> totals(side == Side::kContext ? table.context_count : table.item_count());
  for (size_t item = 0; item < table.item_count(); ++item) {
    for (const BinomialRow& row : table.RowsOf(item)) {
      totals[side == Side::kContext ? row.context : item].Add({row.trials, row.successes});
    }
  }
  return totals;
}

Totals TotalsOf(const BinomialTable& table) {
  Totals total;
  for (const BinomialRow& row : table.rows) total.Add({row.trials, row.successes});
  return total;
}

std::vector<Totals> TotalsByLevel(const BinomialTable& table, int factor) {
  const Factor& by = table.factors[factor];
  const std::vector<Totals> members = TotalsBy(table, by.side);
  std::vector<Totals> totals(by.levels.size());
  for (size_t i = 0; i < members.size(); ++i) totals[by.level_of[i]].Add(members[i]);
  return totals;
}

void MergeRows(std::vector<BinomialRow>& rows, size_t start) {
  // By the counts too, so that fractions are added in one order.
  std::ranges::sort(std::span(rows).subspan(start), {},
                    [](const BinomialRow& row) { return std::tuple(row.context, row.successes); });
  size_t end = start;
  for (size_t i = start; i < rows.size(); ++i) {
    if (end > start && rows[end - 1].context == rows[i].context) {
      rows[end - 1].trials += rows[i].trials;
      rows[end - 1].successes += rows[i].successes;
    } else {
      rows[end++] = rows[i];
    }
  }
  rows.resize(end);
}

BinomialTable Collapse(const BinomialTable& table, std::vector<Factor> factors) {
  BinomialTable result;
  result.factors = std::move(factors);
  const size_t context_factors = result.FactorsOn(Side::kContext).size();
  const std::vector<uint32_t> contexts =
      Regroup(std::span(result.factors).first(context_factors), table.context_count);
  const std::vector<uint32_t> items =
      Regroup(std::span(result.factors).subspan(context_factors), table.item_count());
  result.context_count = std::ranges::max(contexts) + 1;

  std::vector<std::vector<uint32_t>> members(std::ranges::max(items) + 1);
  for (uint32_t item = 0; item < items.size(); ++item) members[items[item]].push_back(item);
  std::vector<size_t> row_of(result.context_count, SIZE_MAX);
  for (const std::vector<uint32_t>& group : members) {
    const size_t start = result.rows.size();
    for (const uint32_t item : group) {
      for (const BinomialRow& row : table.RowsOf(item)) {
        size_t& at = row_of[contexts[row.context]];
        if (at == SIZE_MAX || at < start) {
          at = result.rows.size();
          result.rows.push_back({contexts[row.context], 0, 0});
        }
        result.rows[at].trials += row.trials;
        result.rows[at].successes += row.successes;
      }
    }
    MergeRows(result.rows, start);
    result.item_starts.push_back(result.rows.size());
  }
  if (context_factors == result.factors.size()) {
    // Threads share the work by item, and nothing tells these items apart.
    constexpr size_t kRowsPerItem = 10'000;
    result.item_starts.clear();
    for (size_t start = 0; start < result.rows.size(); start += kRowsPerItem)
      result.item_starts.push_back(start);
    result.item_starts.push_back(result.rows.size());
  }
  return result;
}

Folds::Folds(const BinomialTable& table, int count) : table_(table), count_(count) {
  for (const BinomialRow& row : table.rows) successes_left_.push_back(row.successes);
}

Folds::Split Folds::Next() {
  std::mt19937_64 random(dealt_);
  const double share = 1.0 / (count_ - dealt_++);  // Of what is left.
  const BinomialTable rows = {table_.factors, table_.context_count, table_.item_starts,
                              table_.rows};
  Split split = {rows, rows};
  for (size_t r = 0; r < table_.rows.size(); ++r) {
    const BinomialRow& row = table_.rows[r];
    double successes = 0;
    if (const double left = successes_left_[r]; left > 0) {
      // A fraction comes of one success that was weighted, and is dealt as one.
      const double whole = std::floor(left);
      successes = static_cast<double>(
          std::binomial_distribution(static_cast<int64_t>(whole), share)(random));
      if (std::bernoulli_distribution(share)(random)) successes += left - whole;
      successes_left_[r] -= successes;
    }
    // One side's trials must not depend on the other's successes, or they would break its ties.
    const auto part = [&](double trials, double own) {
      return BinomialRow{row.context, std::max(trials, own), own};
    };
    split.held_out.rows[r] = part(row.trials / count_, successes);
    split.training.rows[r] = part(row.trials - row.trials / count_, row.successes - successes);
  }
  return split;
}

}  // namespace adrank
