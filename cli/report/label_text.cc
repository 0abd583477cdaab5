#include "cli/report/label_text.h"

#include <fmt/core.h>

#include "cli/report/log_text.h"
#include "cli/report/warning_section.h"

namespace adrank {

std::string LabelText(const v1::LabelResult& result) {
  std::vector<Section> sections = WarningSections(result.warnings());
  sections.push_back(
      {"",
       fmt::format("{}\nClicks: {} valid, {} unmeasured, {} accidental{}.",
                   LogSummaryText(result.log()), WithCommas(result.valid_clicks()),
                   WithCommas(result.unmeasured_clicks()), WithCommas(result.accidental_clicks()),
                   result.dropped() ? " and dropped" : "")});
  return ToText(sections, /*details=*/true);
}

std::string LabelEvaluationText(const v1::LabelEvaluation& evaluation) {
  Section scores = {
      "",
      "On a held-out fifth of the rows. The ranking is Spearman's correlation with the "
      "ads' intended clicks.",
      {{"labels", "log-loss, all clicks", "log-loss, intended", "predicted / observed",
        "ranking of ads"}}};
  for (const v1::LabelEvaluation::Score& score : evaluation.scores()) {
    scores.table.rows.push_back(
        {score.labels(), Cell::Decimal(score.log_loss(), 6),
         Cell::Decimal(score.intended_log_loss(), 6), Cell::Decimal(score.calibration(), 3),
         score.has_ad_ranking() ? Cell::Decimal(score.ad_ranking(), 3) : "-"});
  }
  std::vector<Section> sections = WarningSections(evaluation.warnings());
  sections.push_back({"", LogSummaryText(evaluation.log())});
  sections.push_back(std::move(scores));
  return ToText(sections, /*details=*/true);
}

}  // namespace adrank
