#include "models/fit/click_half.h"

#include <fmt/format.h>

#include "cli/report/click_sections.h"
#include "cli/report/model_sections.h"
#include "models/dwell/click_log.h"

namespace adrank {

absl::Status FitClickHalf(const ClickHalfOptions& options, const FitContext& context,
                          FitOutput& output) {
  v1::Model& model = output.model;
  const v1::Model& previous = context.previous;
  if (options.paths.empty()) {
    model.set_default_threshold_ms(
        previous.has_default_threshold_ms() ? previous.default_threshold_ms() : kPaperThresholdMs);
    *model.mutable_apps() = previous.apps();
    model.set_pivot_app_id(previous.pivot_app_id());
    output.history.clicks = context.history.clicks;
    return absl::OkStatus();
  }
  ADRANK_ASSIGN_OR_RETURN(const ClickLog log, ReadClickLog(options.paths, context.logs,
                                                           options.fit.discounts.common_ads));
  ClickFitOptions fit = options.fit;
  fit.choose_family = fit.thresholds.family == v1::DWELL_FAMILY_UNSPECIFIED;
  if (fit.choose_family) fit.thresholds.family = v1::LOG_NORMAL;
  fit.progress = context.logs.progress;
  ADRANK_ASSIGN_OR_RETURN(const ClickFindings findings,
                          FitClicks(log.counts, fit, previous, model));
  output.newest = std::max(output.newest, findings.newest);
  output.result.mutable_clicks()->set_carried_apps(model.apps_size() - std::ssize(findings.apps));

  std::vector<Section>& sections = output.click_sections;
  sections = {{"", DescribeRows("click log", log.rows)}, AppsSection(model)};
  AddExpectedDiscounts(findings, model, sections.back());
  std::ranges::move(DescribeClickFit(findings, model, context.analyze),
                    std::back_inserter(sections));
  if (const std::vector<std::string> warnings = ClickWarnings(findings, model); !warnings.empty())
    sections.push_back({"Worth a look", fmt::format("  {}", fmt::join(warnings, "\n  "))});
  return absl::OkStatus();
}

}  // namespace adrank
