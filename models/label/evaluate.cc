#include "models/label/evaluate.h"

#include "models/label/outcome_counts.h"
#include "models/logs/log_summary.h"
#include "models/stats/inference.h"
#include "models/stats/selection.h"

namespace adrank {
namespace {

using Outcome = OutcomeCounts::Outcome;

// An ad with fewer held-out impressions has too noisy a rate to be ranked.
constexpr double kMinRankedImpressions = 50;

v1::LabelEvaluation::Score Score(const std::string& labels, const Regression& fit,
                                 const BinomialTable& clicks, const BinomialTable& intended) {
  const Scorer scorer(fit, clicks);
  double predicted = 0;
  std::vector<double> effects;
  std::vector<double> rates;
  const std::vector<Totals> ads = TotalsBy(intended, Side::kItem);
  for (size_t ad = 0; ad < ads.size(); ++ad) {
    for (const BinomialRow& row : clicks.RowsOf(ad))
      predicted += row.trials * scorer.Rate(row.context, ad);
    if (ads[ad].trials < kMinRankedImpressions) continue;
    effects.push_back(fit.item_effects[ad]);
    rates.push_back(ads[ad].rate());
  }
  v1::LabelEvaluation::Score score;
  score.set_labels(labels);
  score.set_log_loss(scorer.LogLoss(clicks));
  score.set_intended_log_loss(scorer.LogLoss(intended));
  score.set_calibration(predicted / TotalsOf(clicks).successes);
  if (const double ranking = RankCorrelation(effects, rates); !std::isnan(ranking))
    score.set_ad_ranking(ranking);
  return score;
}

}  // namespace

absl::StatusOr<v1::LabelEvaluation> EvaluateLabels(const AppTable& apps, const LabelInput& input) {
  ADRANK_ASSIGN_OR_RETURN(
      const auto log, ImpressionLog::Open(apps, input, ImpressionLog::Needs::kImpressionsAndAds));
  ADRANK_ASSIGN_OR_RETURN(const OutcomeCounts counts, OutcomeCounts::Read(*log, true));
  ADRANK_ASSIGN_OR_RETURN(const Regression accidents, counts.FitAccidents());
  const Scorer accident_rates(accidents, counts.table());

  const OutcomeCounts::Labelling raw = [](Outcome outcome, size_t) {
    return outcome == Outcome::kNoClick ? 0 : 1;
  };
  const OutcomeCounts::Labelling dropped = [&](Outcome outcome, size_t context) {
    return outcome == Outcome::kAccidental ? std::nullopt : raw(outcome, context);
  };
  const OutcomeCounts::Labelling soft = [&](Outcome outcome, size_t context) {
    return outcome == Outcome::kIntended ? 1 : accident_rates.Rate(context, 0);
  };
  const BinomialTable clicks = counts.Labelled(true, raw);
  const BinomialTable intended = counts.Labelled(
      true, [](Outcome outcome, size_t) { return outcome == Outcome::kIntended ? 1 : 0; });
  if (TotalsOf(intended).successes == 0)
    return Invalid("the held-out fifth of the log has no intended click; give a longer log");

  v1::LabelEvaluation evaluation;
  *evaluation.mutable_log() = SummarizeLog(counts.rows(), *evaluation.mutable_warnings());
  for (const auto& [name, labelling] :
       {std::pair("raw", raw), {"dropped", dropped}, {"soft", soft}}) {
    const BinomialTable training = counts.Labelled(false, labelling);
    ADRANK_ASSIGN_OR_RETURN(const Regression fit,
                            FitRegression(training, MainEffects(training.FactorsOn(Side::kContext)),
                                          {Penalty::kEstimated, true}));
    *evaluation.add_scores() = Score(name, fit, clicks, intended);
  }
  return evaluation;
}

}  // namespace adrank
