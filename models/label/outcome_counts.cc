#include "models/label/outcome_counts.h"

#include "models/hide/table_counter.h"
#include "models/stats/selection.h"

namespace adrank {
namespace {

constexpr uint64_t kFolds = 5;

// The outcome and the fold go in as one more context feature: a digit for the outcome, and "h".
class CountSink final : public ImpressionLog::Sink {
 public:
  CountSink(ImpressionLog& log, const Layout& layout, TableCounter& counter, bool for_evaluation)
      : Sink(log, layout), counter_(counter), batch_(counter), for_evaluation_(for_evaluation) {}

  void Flush() override { batch_.Flush(); }

  absl::Status Commit() override {
    ADRANK_RETURN_IF_ERROR(Sink::Commit());
    return counter_.CheckLevels();
  }

 private:
  void AddImpression(Row& row, const LoggedImpression& impression) override {
    const std::string_view ad_id = for_evaluation_ ? row.Id(log_.ad_column()) : "";
    if (!row.ok()) return;
    key_ = impression.context_key;
    key_ += impression.verdict == v1::VERDICT_UNSPECIFIED ? '0'
            : impression.verdict == v1::ACCIDENTAL        ? '1'
                                                          : '2';
    // By the line too, since many rows are equal.
    AppendLevel(for_evaluation_ && StableHash(ad_id, row.line()) % kFolds == 0 ? "h" : "", key_);
    batch_.Add(ad_id, key_, 1, 0);
  }

  TableCounter& counter_;
  TableCounter::Batch batch_;
  const bool for_evaluation_;
  std::string key_;
};

}  // namespace

absl::StatusOr<OutcomeCounts> OutcomeCounts::Read(ImpressionLog& log, bool for_evaluation) {
  std::vector<Feature> features = log.context_features();
  features.push_back({"outcome"});
  TableCounter counter(features);
  OutcomeCounts counts;
  ADRANK_ASSIGN_OR_RETURN(counts.rows_, log.Read([&](const Layout& layout) {
    return std::make_unique<CountSink>(log, layout, counter, for_evaluation);
  }));
  std::vector<std::string> ad_ids;
  counts.table_ = counter.Finish(ad_ids);
  const Factor& outcome = counts.table_.factors.back();
  for (const uint16_t level : outcome.level_of) {
    counts.outcomes_.push_back(static_cast<Outcome>(outcome.levels[level].front() - '0'));
    counts.held_out_.push_back(outcome.levels[level].back() == 'h');
  }
  counts.table_.factors.pop_back();
  return counts;
}

BinomialTable OutcomeCounts::Labelled(bool held_out, const Labelling& labelling) const {
  BinomialTable result = {.factors = table_.factors, .context_count = table_.context_count};
  for (size_t item = 0; item < table_.item_count(); ++item) {
    for (const BinomialRow& row : table_.RowsOf(item)) {
      if (held_out_[row.context] != held_out) continue;
      if (const std::optional<double> label = labelling(outcomes_[row.context], row.context)) {
        result.rows.push_back({row.context, row.trials, row.trials * *label});
      }
    }
    result.item_starts.push_back(result.rows.size());
  }
  return result;
}

absl::StatusOr<Regression> OutcomeCounts::FitAccidents() const {
  const BinomialTable rest = Labelled(false, [](Outcome outcome, size_t) {
    return outcome == Outcome::kIntended
               ? std::nullopt
               : std::optional<double>(outcome == Outcome::kAccidental ? 1 : 0);
  });
  if (const Totals totals = TotalsOf(rest); totals.trials == totals.successes) {
    return Invalid("soft labels need impressions without a click, and the log has none");
  }
  return FitRegression(rest, MainEffects(rest.FactorsOn(Side::kContext)),
                       {.penalty = Penalty::kEstimated});
}

}  // namespace adrank
