// An impression log as counts of outcomes, from which tables with any labelling can be made.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/label/impression_log.h"
#include "models/stats/regression.h"

namespace adrank {

class OutcomeCounts {
 public:
  enum class Outcome : uint8_t { kNoClick, kAccidental, kIntended };
  // The label of an outcome in a context, or nothing to leave those rows out.
  using Labelling = std::function<std::optional<double>(Outcome outcome, size_t context)>;

  // With `for_evaluation`, items are ads and a fifth of the rows is held out. Otherwise there is
  // one item.
  static absl::StatusOr<OutcomeCounts> Read(ImpressionLog& log, bool for_evaluation);

  BinomialTable Labelled(bool held_out, const Labelling& labelling) const;

  // Among the rows that are not held out and not intended clicks, how often a context has an
  // accidental click. The model sees no ad, and its predictions add up to the accidental clicks.
  absl::StatusOr<Regression> FitAccidents() const;

  // Its factors are the context's.
  const BinomialTable& table() const { return table_; }
  const RowCounts& rows() const { return rows_; }

 private:
  BinomialTable table_;
  std::vector<Outcome> outcomes_;  // By context: each has one outcome, and is held out or is not.
  std::vector<bool> held_out_;
  RowCounts rows_;
};

}  // namespace adrank
