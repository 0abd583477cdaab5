#include "models/stats/design.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cmath>

namespace adrank {
namespace {

std::vector<bool> CellsThatOccur(const BinomialTable& table, const Term& term) {
  std::vector<bool> occurs(table.CellCount(term));
  const std::optional<Side> side = table.SideOf(term);
  for (size_t context = 0; side == Side::kContext && context < table.context_count; ++context) {
    occurs[table.CellOf(term, context, 0)] = true;
  }
  for (size_t item = 0; side != Side::kContext && item < table.item_count(); ++item) {
    for (const BinomialRow& row : table.RowsOf(item)) {
      occurs[table.CellOf(term, row.context, item)] = true;
      if (side) break;
    }
    if (side && table.past.OfItem(item).trials > 0) occurs[table.CellOf(term, 0, item)] = true;
  }
  const std::span<const Past::Cell> past = table.past.OfTerm(term);
  for (size_t cell = 0; cell < past.size(); ++cell) {
    if (past[cell].expected > 0) occurs[cell] = true;
  }
  return occurs;
}

bool HasReference(const BinomialTable& table, const Term& term, size_t cell) {
  if (!term.second) return cell == table.factors[term.first].reference;
  const Factor& second = table.factors[*term.second];
  return cell / second.levels.size() == table.factors[term.first].reference ||
         cell % second.levels.size() == second.reference;
}

// What some trials with one score add to the sums.
struct Contribution {
  Contribution(double trials, double successes, double score) {
    // Past this, the weight is as good as 0, and exp() would soon give denormal numbers.
    constexpr double kLargestScore = 60;
    const double small_odds = std::exp(-std::min(std::abs(score), kLargestScore));
    const double larger = 1 / (1 + small_odds);  // Of the rate and its complement.
    weight = trials * small_odds * larger * larger;
    residual = successes - trials * (score < 0 ? small_odds * larger : larger);
    log_likelihood = successes * score - trials * (std::max(score, 0.0) - std::log(larger));
  }

  double weight;
  double residual;
  double log_likelihood;
};

}  // namespace

Design::Design(const BinomialTable& table, std::span<const Term> terms, bool treatment)
    : table_(table), terms_(terms.begin(), terms.end()), columns_(terms.size()) {
  const auto number_columns = [&](std::optional<Side> side) {
    std::vector<size_t> numbered;
    for (size_t t = 0; t < terms.size(); ++t) {
      if (table.SideOf(terms[t]) != side) continue;
      numbered.push_back(t);
      const std::vector<bool> occurs = CellsThatOccur(table, terms[t]);
      for (size_t cell = 0; cell < occurs.size(); ++cell) {
        const bool has_column = occurs[cell] && !(treatment && HasReference(table, terms[t], cell));
        columns_[t].push_back(has_column ? size_++ : kNoColumn);
      }
    }
    return numbered;
  };
  const std::vector<size_t> context_terms = number_columns(Side::kContext);
  cross_terms_ = number_columns(std::nullopt);
  intercept_ = size_++;
  item_terms_ = number_columns(Side::kItem);

  context_starts_.push_back(0);
  for (size_t context = 0; context < table.context_count; ++context) {
    for (const size_t t : context_terms) {
      const int column = columns_[t][table.CellOf(terms[t], context, 0)];
      if (column != kNoColumn) context_columns_.push_back(column);
    }
    context_starts_.push_back(context_columns_.size());
  }
}

size_t Design::RowColumns(size_t context, size_t item, int* columns) const {
  size_t count = 0;
  for (size_t i = context_starts_[context]; i < context_starts_[context + 1]; ++i) {
    columns[count++] = context_columns_[i];
  }
  for (const size_t t : cross_terms_) {
    columns[count] = columns_[t][table_.CellOf(terms_[t], context, item)];
    count += columns[count] != kNoColumn ? 1 : 0;
  }
  return count;
}

void Design::ItemColumns(size_t item, std::vector<int>& columns) const {
  columns.assign(1, intercept_);
  for (const size_t t : item_terms_) {
    const int column = columns_[t][table_.CellOf(terms_[t], 0, item)];
    if (column != kNoColumn) columns.push_back(column);
  }
}

// The sums over a run of items. Blocks are split and joined in a fixed pattern.
class Design::Block {
 public:
  Block(const Design& design, const Eigen::VectorXd& coefficients, const ItemEffects* items,
        Sums& shared)
      : design_(design), coefficients_(coefficients), items_(items), shared_(shared) {
    gradient.setZero(design.size_);
    information.setZero(design.size_, design.size_);
    column_weights_.setZero(design.intercept_);
  }
  Block(const Block& other, tbb::split)
      : Block(other.design_, other.coefficients_, other.items_, other.shared_) {}

  // The range counts each item and then its rows, so that blocks have equal work.
  void operator()(const tbb::blocked_range<size_t>& range) {
    const std::vector<size_t>& starts = design_.table_.item_starts;
    const auto place = [&](const size_t& start) { return start + (&start - starts.data()); };
    for (auto start = std::ranges::lower_bound(starts, range.begin(), {}, place);
         place(*start) < range.end(); ++start) {
      AddItem(start - starts.begin());
    }
    FlushPanel();
  }

  void join(const Block& other) {
    log_likelihood += other.log_likelihood;
    gradient += other.gradient;
    information += other.information;
  }

  double log_likelihood = 0;
  Eigen::VectorXd gradient;
  Eigen::MatrixXd information;

 private:
  static constexpr Eigen::Index kPanelWidth = 64;

  void AddItem(size_t item) {
    design_.ItemColumns(item, item_columns_);
    double item_score = items_ != nullptr ? items_->values[static_cast<Eigen::Index>(item)] : 0;
    for (const int column : item_columns_) item_score += coefficients_[column];
    double weight = 0;
    double residual = 0;
    for (const BinomialRow& row : design_.table_.RowsOf(item))
      AddRow(row, item, item_score, weight, residual);
    if (const Totals past = design_.table_.past.OfItem(item); past.trials > 0) {
      const Contribution earlier(past.trials, past.successes, item_score);
      log_likelihood += earlier.log_likelihood;
      weight += earlier.weight;
      residual += earlier.residual;
    }
    shared_.item_weights[static_cast<Eigen::Index>(item)] = weight;
    shared_.item_residuals[static_cast<Eigen::Index>(item)] = residual;

    // Eliminating the item's effect takes u u' / (weight + ridge) off the information, where u is
    // the weight that the item has in each column. For its own columns, that leaves the share
    // `kept`.
    double inverse = 0;
    double pull = 0;
    if (items_ != nullptr) {
      const auto i = static_cast<Eigen::Index>(item);
      inverse = 1 / (weight + items_->ridge);
      pull = (residual - items_->ridge * (items_->values[i] - items_->prior_means[i])) * inverse;
      std::ranges::sort(touched_);
      EliminateFromRowColumns(inverse);
    }
    const double kept = items_ != nullptr ? items_->ridge * inverse : 1;
    for (const int a : touched_) {
      gradient[a] -= column_weights_[a] * pull;
      for (const int b : item_columns_) information(b, a) += column_weights_[a] * kept;
      column_weights_[a] = 0;
    }
    touched_.clear();
    for (auto a = item_columns_.begin(); a != item_columns_.end(); ++a) {
      gradient[*a] += residual - weight * pull;
      for (auto b = a; b != item_columns_.end(); ++b) information(*b, *a) += weight * kept;
    }
  }

  void AddRow(const BinomialRow& row, size_t item, double score, double& item_weight,
              double& item_residual) {
    int* columns = row_columns_.data();
    const size_t count = design_.RowColumns(row.context, item, columns);
    for (size_t a = 0; a < count; ++a) score += coefficients_[columns[a]];
    const auto [weight, residual, row_likelihood] = Contribution(row.trials, row.successes, score);
    log_likelihood += row_likelihood;
    item_weight += weight;
    item_residual += residual;
    if (items_ != nullptr)
      shared_.row_weights[&row - design_.table_.rows.data()] = static_cast<float>(weight);
    for (size_t a = 0; a < count; ++a) {
      if (column_weights_[columns[a]] == 0 && weight > 0) touched_.push_back(columns[a]);
      column_weights_[columns[a]] += weight;
      gradient[columns[a]] += residual;
      double* below = &information(0, columns[a]);
      for (size_t b = a; b < count; ++b) below[columns[b]] += weight;
    }
  }

  // An item that is in most columns joins a panel, which is subtracted by one matrix product.
  void EliminateFromRowColumns(double inverse) {
    if (4 * std::ssize(touched_) > design_.intercept_) {
      panel_.resize(design_.intercept_, kPanelWidth);
      panel_.col(panel_used_++) = column_weights_ * std::sqrt(inverse);
      if (panel_used_ == kPanelWidth) FlushPanel();
      return;
    }
    for (auto a = touched_.begin(); a != touched_.end(); ++a) {
      const double scaled = column_weights_[*a] * inverse;
      for (auto b = a; b != touched_.end(); ++b)
        information(*b, *a) -= scaled * column_weights_[*b];
    }
  }

  void FlushPanel() {
    if (panel_used_ == 0) return;
    information.topLeftCorner(design_.intercept_, design_.intercept_)
        .selfadjointView<Eigen::Lower>()
        .rankUpdate(panel_.leftCols(std::exchange(panel_used_, 0)), -1);
  }

  const Design& design_;
  const Eigen::VectorXd& coefficients_;
  const ItemEffects* items_;
  Sums& shared_;
  std::vector<int> row_columns_ = std::vector<int>(design_.terms_.size() + 1);
  std::vector<int> item_columns_;
  Eigen::VectorXd column_weights_;  // Of the current item, and nonzero only in touched_.
  std::vector<int> touched_;
  Eigen::MatrixXd panel_;
  Eigen::Index panel_used_ = 0;
};

Design::Sums Design::Accumulate(const Eigen::VectorXd& coefficients,
                                const ItemEffects* items) const {
  Sums sums;
  sums.item_weights.setZero(static_cast<Eigen::Index>(table_.item_count()));
  sums.item_residuals = sums.item_weights;
  if (items != nullptr) sums.row_weights.resize(table_.rows.size());
  // A block has a matrix of its own to clear and add, which its rows must be worth.
  const size_t grain =
      std::max({size_t{20'000}, static_cast<size_t>(size_) * size_ / 2, table_.rows.size() / 64});
  Block total(*this, coefficients, items, sums);
  tbb::parallel_deterministic_reduce(
      tbb::blocked_range<size_t>(0, table_.rows.size() + table_.item_count(), grain), total);
  sums.log_likelihood = total.log_likelihood;
  sums.gradient = std::move(total.gradient);
  sums.information = std::move(total.information);
  AddPastCells(coefficients, sums);
  return sums;
}

// A cell's past successes are Poisson with the mean expected x exp(coefficient). The likelihood is
// taken relative to a coefficient of 0, so that models with and without the term can be compared.
void Design::AddPastCells(const Eigen::VectorXd& coefficients, Sums& sums) const {
  for (size_t t = 0; t < terms_.size(); ++t) {
    const std::span<const Past::Cell> cells = table_.past.OfTerm(terms_[t]);
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const int column = columns_[t][cell];
      if (column == kNoColumn) continue;
      const auto [expected, successes] = cells[cell];
      const double mean = expected * std::exp(coefficients[column]);
      sums.log_likelihood += successes * coefficients[column] - (mean - expected);
      sums.gradient[column] += successes - mean;
      sums.information(column, column) += mean;
    }
  }
}

Eigen::VectorXd Design::WeightedShifts(const Sums& sums, const Eigen::VectorXd& change) const {
  Eigen::VectorXd shifts(sums.item_weights.size());
  tbb::parallel_for(tbb::blocked_range<Eigen::Index>(0, shifts.size()), [&](const auto& items) {
    std::vector<int> columns;
    for (Eigen::Index item = items.begin(); item < items.end(); ++item) {
      double shift = 0;
      ItemColumns(item, columns);
      for (const int column : columns) shift += sums.item_weights[item] * change[column];
      columns.resize(terms_.size() + 1);
      for (size_t r = table_.item_starts[item]; r < table_.item_starts[item + 1]; ++r) {
        double row_shift = 0;
        const size_t count = RowColumns(table_.rows[r].context, item, columns.data());
        for (size_t a = 0; a < count; ++a) row_shift += change[columns[a]];
        shift += sums.row_weights[r] * row_shift;
      }
      shifts[item] = shift;
    }
  });
  return shifts;
}

}  // namespace adrank
