#include "models/label/label.h"

#include <fmt/format.h>

#include <array>

#include "core/base/json.h"
#include "core/base/text.h"
#include "models/label/outcome_counts.h"
#include "models/logs/log_summary.h"

namespace adrank {
namespace {

// What the sinks share.
struct Job {
  LabelMode mode;
  LogWriter& output;
  std::vector<std::string> added_names = {};
  std::optional<OutcomeCounts> counts = {};
  Regression accidents = {};
  std::optional<Layout> first_layout = {};
  std::array<int64_t, v1::Verdict_ARRAYSIZE> verdicts = {};
};

class LabelSink final : public ImpressionLog::Sink {
 public:
  LabelSink(ImpressionLog& log, const Layout& layout, Job& job) : Sink(log, layout), job_(job) {}

  absl::Status Commit() override {
    ADRANK_RETURN_IF_ERROR(Sink::Commit());
    if (!job_.first_layout) ADRANK_RETURN_IF_ERROR(WriteHeader());
    const Layout& first = *job_.first_layout;
    if (layout_.dialect.json != first.dialect.json ||
        (!first.dialect.json && (layout_.dialect.separator != first.dialect.separator ||
                                 !std::ranges::equal(layout_.names, first.names, {},
                                                     NormalColumnName, NormalColumnName)))) {
      return Invalid("{} has other columns or another format than {}; label them one at a time",
                     layout_.file_name, first.file_name);
    }
    job_.output.Write(text_);
    for (size_t i = 0; i < verdicts_.size(); ++i) job_.verdicts[i] += verdicts_[i];
    return absl::OkStatus();
  }

 private:
  absl::Status WriteHeader() {
    job_.first_layout = layout_;
    for (const std::string& name : job_.added_names) {
      if (std::ranges::count(layout_.names, name, NormalColumnName) > 0) {
        return Invalid("{} already has a column {}, which this would add; rename or remove it",
                       layout_.file_name, name);
      }
    }
    if (layout_.dialect.json) return absl::OkStatus();
    std::string header;
    for (const auto* names : {&layout_.names, &std::as_const(job_.added_names)}) {
      for (const std::string& name : *names) {
        AppendCsvField(name, header, layout_.dialect.separator);
        header += layout_.dialect.separator;
      }
    }
    header.back() = '\n';
    job_.output.Write(header);
    return absl::OkStatus();
  }

  void AddImpression(Row& row, const LoggedImpression& impression) override {
    ++verdicts_[impression.verdict];
    if (job_.mode == LabelMode::kDrop && impression.verdict == v1::ACCIDENTAL) return;
    const bool json = layout_.dialect.json;
    text_ += json ? row.raw().substr(0, row.raw().rfind('}')) : row.raw();
    for (size_t i = 0; i < layout_.given_values.size(); ++i) {
      AppendValue(layout_.names[layout_.field_count + i], layout_.given_values[i], true);
    }
    if (job_.mode != LabelMode::kDrop) {
      const DwellAdvice& advice = impression.advice;
      const bool clicked = impression.verdict != v1::VERDICT_UNSPECIFIED;
      AppendValue(job_.added_names[0],
                  clicked ? v1::Verdict_Name(impression.verdict) : std::string_view(""), true);
      AppendValue(job_.added_names[1],
                  advice.accidental_probability
                      ? fmt::format("{:.4f}", *advice.accidental_probability)
                      : "",
                  false);
      AppendValue(job_.added_names[2],
                  !advice.long_click   ? ""
                  : *advice.long_click ? "1"
                                       : "0",
                  false);
      if (job_.mode == LabelMode::kSoft) {
        AppendValue(job_.added_names[3],
                    clicked && impression.verdict != v1::ACCIDENTAL
                        ? "1"
                        : SoftLabel(impression.context_key),
                    false);
      }
    }
    text_ += json ? "}\n" : "\n";
  }

  void AppendValue(const std::string& name, std::string_view value, bool is_text) {
    if (!layout_.dialect.json) {
      text_ += layout_.dialect.separator;
      AppendCsvField(value, text_, layout_.dialect.separator);
      return;
    }
    text_ += fmt::format(",{}:{}", JsonString(name),
                         value.empty() ? "null"
                         : is_text     ? JsonString(value)
                                       : std::string(value));
  }

  std::string_view SoftLabel(const std::string& context_key) {
    std::string& label = soft_labels_[context_key];
    if (!label.empty()) return label;
    const BinomialTable& table = job_.counts->table();
    const double score =
        job_.accidents.ContextScore(table, FindLevels(table, SplitLevels(context_key)));
    return label = fmt::format("{:.6g}", Logistic(job_.accidents.intercept + score));
  }

  Job& job_;
  std::string text_;
  std::array<int64_t, v1::Verdict_ARRAYSIZE> verdicts_ = {};
  StringMap<std::string> soft_labels_;
};

}  // namespace

absl::StatusOr<v1::LabelResult> Label(const AppTable& apps, const LabelInput& input, LabelMode mode,
                                      LogWriter& output) {
  using Needs = ImpressionLog::Needs;
  ADRANK_ASSIGN_OR_RETURN(
      const auto log,
      ImpressionLog::Open(apps, input,
                          mode == LabelMode::kSoft ? Needs::kImpressions : Needs::kClicks));
  Job job = {mode, output};
  if (mode != LabelMode::kDrop)
    job.added_names = {"verdict", "accidental_probability", "long_click"};
  if (mode == LabelMode::kSoft) {
    job.added_names.emplace_back("label");
    ADRANK_ASSIGN_OR_RETURN(job.counts, OutcomeCounts::Read(*log, false));
    ADRANK_ASSIGN_OR_RETURN(job.accidents, job.counts->FitAccidents());
  }
  ADRANK_ASSIGN_OR_RETURN(const RowCounts rows, log->Read([&](const Layout& layout) {
    return std::make_unique<LabelSink>(*log, layout, job);
  }));
  v1::LabelResult result;
  *result.mutable_log() = SummarizeLog(rows, *result.mutable_warnings());
  result.set_valid_clicks(job.verdicts[v1::VALID]);
  result.set_unmeasured_clicks(job.verdicts[v1::UNMEASURED]);
  result.set_accidental_clicks(job.verdicts[v1::ACCIDENTAL]);
  result.set_dropped(mode == LabelMode::kDrop);
  return result;
}

}  // namespace adrank
