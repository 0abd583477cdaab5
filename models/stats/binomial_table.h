// Grouped binomial data in which every predictor is categorical, and the terms of a model on it.
//
// A row is one item in one context: an ad, and a kind of user. Each side has factors of its own, so
// a row needs only two ids and two counts however many factors there are.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace adrank {

enum class Side : uint8_t { kContext, kItem };

struct Factor {
  std::string name;
  Side side = Side::kContext;
  std::vector<std::string> levels = {};
  std::vector<uint16_t> level_of = {};  // By context or by item.
  uint16_t reference = 0;               // The level that treatment coding leaves out.
};

struct BinomialRow {
  uint32_t context;
  double trials;
  double successes;
};

// A main effect, or the interaction of two factors with first < second.
struct Term {
  auto operator<=>(const Term&) const = default;

  int first = 0;
  std::optional<int> second = {};
};

struct Totals {
  void Add(const Totals& other, double weight = 1) {
    trials += weight * other.trials;
    successes += weight * other.successes;
  }
  double rate() const { return successes / trials; }

  double trials = 0;
  double successes = 0;
};

// What rows that are no longer at hand said, in a size that does not grow with their number. Each
// effect keeps its successes, and what they are to be measured against. past.h makes it.
struct Past {
  struct Cell {
    double expected = 0;  // The successes that the fit would have expected without this cell.
    double successes = 0;
  };

  Totals OfItem(size_t item) const { return items.empty() ? Totals() : items[item]; }
  // Empty for a term that the past says nothing of.
  std::span<const Cell> OfTerm(const Term& term) const;

  // By item, or empty: its rows as one row, in a context that adds nothing to the score.
  std::vector<Totals> items;
  // By cell, for terms that involve a factor of the contexts.
  std::map<Term, std::vector<Cell>> cells;
};

struct BinomialTable {
  size_t item_count() const { return item_starts.size() - 1; }
  std::span<const BinomialRow> RowsOf(size_t item) const {
    return {rows.data() + item_starts[item], rows.data() + item_starts[item + 1]};
  }

  // The positions of the factors of one side.
  std::vector<int> FactorsOn(Side side) const;
  // Empty for an interaction across the sides.
  std::optional<Side> SideOf(const Term& term) const;
  std::string NameOf(const Term& term) const;
  std::string FormulaOf(std::span<const Term> terms) const;

  // A term has a cell for each level, or pair of levels, with the second varying faster.
  size_t CellCount(const Term& term) const;
  template <typename LevelOf>
  size_t CellAt(const Term& term, LevelOf level_of) const {
    if (!term.second) return level_of(term.first);
    return level_of(term.first) * factors[*term.second].levels.size() + level_of(*term.second);
  }
  size_t CellOf(const Term& term, size_t context, size_t item) const {
    return CellAt(term, [&](int factor) {
      return factors[factor].level_of[factors[factor].side == Side::kContext ? context : item];
    });
  }

  std::vector<Factor> factors;  // Those of contexts come first.
  size_t context_count = 0;
  std::vector<size_t> item_starts = {0};  // Into rows.
  std::vector<BinomialRow> rows = {};     // By item, and then by context. An item may have none.
  Past past = {};
};

// These three add up the rows, without the past.
Totals TotalsOf(const BinomialTable& table);
std::vector<Totals> TotalsBy(const BinomialTable& table, Side side);
std::vector<Totals> TotalsByLevel(const BinomialTable& table, int factor);

// The table with `factors` in place of its own, and the rows that have become equal added up. A
// model of those factors has the same coefficients on it, and is much quicker to fit.
BinomialTable Collapse(const BinomialTable& table, std::vector<Factor> factors);

// Cuts a table into equal folds for cross-validation. Each success falls into one fold at random,
// and each row's trials are shared equally. The table outlives it.
class Folds {
 public:
  struct Split {
    BinomialTable held_out;  // One fold. Both tables have all the rows, and no past.
    BinomialTable training;  // The others.
  };

  Folds(const BinomialTable& table, int count);

  // Gives each fold in turn. It may be called `count` times.
  Split Next();

 private:
  const BinomialTable& table_;
  const int count_;
  int dealt_ = 0;
  std::vector<double> successes_left_;  // By row.
};

// Sorts the rows from `start` on by context, and adds up those of one context.
void MergeRows(std::vector<BinomialRow>& rows, size_t start);

}  // namespace adrank
