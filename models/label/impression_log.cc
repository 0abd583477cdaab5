#include "models/label/impression_log.h"

#include "core/bill/charge.h"

namespace adrank {

absl::StatusOr<std::unique_ptr<ImpressionLog>> ImpressionLog::Open(const AppTable& apps,
                                                                   const LabelInput& input,
                                                                   Needs needs) {
  ADRANK_ASSIGN_OR_RETURN(std::vector<Feature> features, ParseFeatures(input.context));
  for (const Feature& feature : features) {
    if (feature.binned()) return Invalid("--context takes categorical columns, without bins");
    if (NormalColumnName(feature.name) == "ad_id")
      return Invalid("--context says where an ad was shown, and must not name the ad");
  }
  std::erase_if(features,
                [](const Feature& feature) { return NormalColumnName(feature.name) == "app_id"; });
  features.insert(features.begin(), {"app_id"});
  ADRANK_ASSIGN_OR_RETURN(std::vector<LogFile> files,
                          ListLogFiles(input.paths, needs != Needs::kClicks));
  return std::make_unique<ImpressionLog>(apps, input, needs, std::move(features), std::move(files));
}

ImpressionLog::ImpressionLog(const AppTable& apps, const LabelInput& input, Needs needs,
                             std::vector<Feature> features, std::vector<LogFile> files)
    : apps_(apps), input_(input), features_(std::move(features)), files_(std::move(files)) {
  if (needs != Needs::kClicks) columns_.schema.required.push_back({columns_.clicked});
  if (needs == Needs::kImpressionsAndAds) columns_.schema.required.push_back({columns_.ad});
}

void ImpressionLog::Sink::Add(Row& row) {
  const ClickColumns& columns = log_.columns_;
  row.ApplyWindow(columns.date);
  row.Id(columns.app);
  row.OptionalId(columns.segment);
  // As written, which is how Bill would get them.
  const AppTerms& terms = log_.apps_.Find(row.Written(columns.app), row.Written(columns.segment));
  const bool clicked = !row.Has(columns.clicked) || row.Flag(columns.clicked);
  const std::optional<int64_t> dwell_ms = clicked ? columns.dwell.Read(row) : std::nullopt;
  impression_.verdict = clicked ? ChargeClick(terms.under(v1::CHARGE_IN_FULL), 0, dwell_ms).verdict
                                : v1::VERDICT_UNSPECIFIED;
  impression_.advice = dwell_ms ? terms.Advise(*dwell_ms) : DwellAdvice();
  impression_.context_key.clear();
  log_.context_.Read(row, impression_.context_key);
  if (!row.ok()) return;
  columns.dwell.Note(row, dwell_ms, 1, sizes_);
  AddImpression(row, impression_);
}

absl::Status ImpressionLog::Sink::Commit() {
  log_.units_.Add(layout_.file_name, sizes_);
  return absl::OkStatus();
}

absl::StatusOr<RowCounts> ImpressionLog::Read(const SinkFactory& make_sink) {
  ADRANK_ASSIGN_OR_RETURN(RowCounts rows, ReadLog(files_, columns_.schema, input_.logs, make_sink));
  ADRANK_RETURN_IF_ERROR(units_.Check(input_.logs));
  ADRANK_RETURN_IF_ERROR(input_.logs.columns.CheckAllFound());
  return rows;
}

}  // namespace adrank
