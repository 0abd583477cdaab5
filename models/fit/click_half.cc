#include "models/fit/click_half.h"

#include "models/dwell/click_log.h"
#include "models/logs/log_summary.h"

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
  ADRANK_ASSIGN_OR_RETURN(v1::ClickHistory history, ParseClickHistory(context.history.clicks));
  ClickFitOptions fit = options.fit;
  fit.half_life_days = context.half_life_days.value_or(kDefaultHalfLifeDays);
  fit.histograms = context.analyze;
  fit.progress = context.logs.progress;
  ADRANK_ASSIGN_OR_RETURN(const ClickLog log,
                          ReadClickLog(options.paths, context.logs, fit.ad_detail()));
  output.newest = std::max(output.newest, log.counts.Newest());
  Warnings& warnings = *output.result.mutable_warnings();
  ADRANK_ASSIGN_OR_RETURN(*output.result.mutable_clicks(),
                          FitClicks(log.counts, fit, previous, history, model, warnings));
  *output.result.add_logs() = SummarizeLog(log.rows, warnings);
  output.history.clicks = history.SerializeAsString();
  return absl::OkStatus();
}

}  // namespace adrank
