// The one-hot design of a model, and the sums over its rows that Newton's method needs. The design
// matrix itself is never built: a row is a handful of column numbers.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "models/stats/binomial_table.h"

namespace adrank {

inline constexpr int kNoColumn = -1;

// Columns that vary within an item come first, then the intercept, then those of items alone.
class Design {
 public:
  // With `treatment`, cells that involve a reference level have no column, as in R. A cell that
  // never occurs has none either.
  Design(const BinomialTable& table, std::span<const Term> terms, bool treatment);

  int size() const { return size_; }
  int intercept() const { return intercept_; }
  // By cell.
  const std::vector<int>& ColumnsOf(size_t term) const { return columns_[term]; }

  // An effect per item, with a normal prior. It is eliminated from the equations, item by item.
  struct ItemEffects {
    Eigen::VectorXd values;
    Eigen::VectorXd prior_means;
    double ridge = 1;
  };

  struct Sums {
    double log_likelihood = 0;  // Without the binomial coefficients.
    Eigen::VectorXd gradient;
    Eigen::MatrixXd information;  // The lower triangle.
    Eigen::VectorXd item_weights;
    Eigen::VectorXd item_residuals;
    std::vector<float> row_weights;  // Kept only with item effects.
  };

  // The result is the same for any number of threads. `items` may be null.
  Sums Accumulate(const Eigen::VectorXd& coefficients, const ItemEffects* items) const;

  // How much a change of the coefficients moves each item's rows, weighted as in `sums`.
  Eigen::VectorXd WeightedShifts(const Sums& sums, const Eigen::VectorXd& change) const;

  // The intercept and the item's own columns, ascending.
  void ItemColumns(size_t item, std::vector<int>& columns) const;

 private:
  class Block;

  void AddPastCells(const Eigen::VectorXd& coefficients, Sums& sums) const;

  // Writes the columns of a row that vary within its item, ascending, and returns their number.
  size_t RowColumns(size_t context, size_t item, int* columns) const;

  const BinomialTable& table_;
  std::vector<Term> terms_;
  std::vector<std::vector<int>> columns_;
  std::vector<size_t> cross_terms_;
  std::vector<size_t> item_terms_;
  std::vector<int> context_columns_;  // Of each context, end to end.
  std::vector<size_t> context_starts_;
  int intercept_ = 0;
  int size_ = 0;
};

}  // namespace adrank
