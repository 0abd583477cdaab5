#include "models/invoice/invoice.h"

#include <numeric>

#include "core/base/text.h"
#include "core/bill/biller.h"
#include "core/bill/charge.h"
#include "models/invoice/charge_lines.h"
#include "models/invoice/invoice_totals.h"
#include "models/logs/click_reader.h"
#include "models/logs/log_summary.h"
#include "models/logs/values.h"
#include "models/logs/warn.h"

namespace adrank {
namespace {

// Where the value of a --by column comes from. A winner's token has the app and the ad.
enum class Source : uint8_t { kLog, kApp, kAd };

// What every read of the log has in common.
struct Job {
  Job(const Snapshot& snapshot, const InvoiceOptions& options)
      : snapshot(snapshot), options(options) {
    columns.schema.keeps_other_columns = options.keep_columns;
    if (!options.explain_click_id.empty()) columns.schema.required.push_back({columns.click_id});
    for (const std::string& name : options.group_by) {
      const std::string key = ColumnKey(name);
      const Source source = key == "appid"  ? Source::kApp
                            : key == "adid" ? Source::kAd
                                            : Source::kLog;
      const int column = source == Source::kApp ? columns.app : columns.schema.Require(name);
      if (source == Source::kAd) columns.schema.waived_by[column] = columns.token;
      group_names.push_back(name);
      groups.emplace_back(column, source);
    }
  }

  const Snapshot& snapshot;
  const InvoiceOptions& options;
  ClickColumns columns{ClickColumns::Use::kInvoice};
  std::vector<std::string> group_names = {"app_id"};
  std::vector<std::pair<int, Source>> groups = {{columns.app, Source::kApp}};
};

// What one read of the log, or of one chunk, comes to.
struct Findings {
  void Add(const Findings& other) {
    for (const auto& [values, part] : other.sums) sums[values].Add(part);
    explained.insert(explained.end(), other.explained.begin(), other.explained.end());
    undated_winner_clicks += other.undated_winner_clicks;
    other_columns.Add(other.other_columns);
  }

  SumsByValues sums;
  std::vector<v1::ExplainedClick> explained;
  int64_t undated_winner_clicks = 0;
  OtherColumns other_columns;
};

class InvoiceSink final : public ClickSink {
 public:
  // `charges` may be null. With --keep-columns, it has the `other_columns` of an earlier read.
  InvoiceSink(const Job& job, const OtherColumns& other_columns, Findings& all, LogWriter* charges)
      : job_(job), all_(all), charges_(charges) {
    own_.other_columns.Add(other_columns);
  }

  void Check(Row& row, LoggedClick& logged) override {
    FillClick(row, logged);
    const std::string_view policy = PolicyOf(logged);
    if (job_.options.tokens_only && logged.billing_token.empty()) {
      row.Fail(job_.columns.token, "is missing; give --model for the clicks that have no token");
    }
    if (!row.ok()) return;
    charge_.Clear();
    const absl::Status status = biller_.Bill(job_.snapshot, policy, click_, charge_);
    if (!status.ok()) return row.Fail(MessageOf(status));
    if (!charge_.click_key().empty()) TakeFromWinnerToken(row, logged);
    SetGroupValues(row, logged);
  }

  void Add(const Row& row, const LoggedClick& logged) override {
    terms_ = biller_.terms();
    own_.sums[group_values_].Add(ChargeSums::Of(logged.clicks, charge_, logged.dwell_ms, terms_));
    if (logged.key_is_of_impression && click_.time_unix_seconds() == 0) {
      own_.undated_winner_clicks += logged.clicks;
    }
    std::span<const std::string_view> others;
    if (job_.options.keep_columns) others = own_.other_columns.Read(row);
    if (charges_ != nullptr)
      AppendChargeLine(charge_, logged.app_id, logged.clicks, others, lines_);
    const std::string& wanted = job_.options.explain_click_id;
    if (!wanted.empty() && CanonicalId(click_.click_id()) == CanonicalId(wanted))
      Explain(row, logged);
  }

  absl::Status Commit() override {
    all_.Add(own_);
    if (charges_ != nullptr) charges_->Write(lines_);
    return absl::OkStatus();
  }

 private:
  // The app and the segment go as written, which is how the server would have got them.
  void FillClick(Row& row, const LoggedClick& logged) {
    const ClickColumns& columns = job_.columns;
    click_.Clear();
    *click_.mutable_click_id() = row.Text(columns.click_id);
    if (!logged.app_id.empty()) *click_.mutable_app_id() = row.Written(columns.app);
    *click_.mutable_segment() = row.Written(columns.segment);
    *click_.mutable_billing_token() = logged.billing_token;
    if (logged.cpc_micros) click_.set_cpc_micros(*logged.cpc_micros);
    if (logged.dwell_ms) click_.set_dwell_ms(*logged.dwell_ms);
    if (!IsWinnerToken(logged.billing_token)) return;
    // Without a time, Biller would judge the token's age by today's.
    const auto day = row.Date(columns.date);
    click_.set_time_unix_seconds(day ? EarliestUnixSeconds(row.Text(columns.date), *day) : 0);
  }

  // R writes NA for no policy, so that is a name only if the policy file has it.
  std::string_view PolicyOf(const LoggedClick& logged) const {
    const bool none = logged.policy == "NA" && !job_.snapshot.policies->Resolve("", "NA").ok();
    return none ? "" : logged.policy;
  }

  void TakeFromWinnerToken(Row& row, LoggedClick& logged) const {
    if (logged.clicks > 1) {
      row.Fail(job_.columns.clicks, "is more than the one click that a winner's token pays for");
    }
    logged.key = charge_.click_key();
    logged.key_is_of_impression = true;
    logged.app_id = CanonicalId(charge_.app_id());
    logged.cpc_micros = charge_.charge_micros() + charge_.discount_micros();
    // The token outranks both, so rows that differ in them do not contradict each other.
    logged.segment = logged.policy = {};
  }

  void SetGroupValues(Row& row, const LoggedClick& logged) {
    group_values_.clear();
    for (const auto& [column, source] : job_.groups) {
      std::string_view value =
          source == Source::kApp ? logged.app_id : CanonicalId(row.Written(column));
      if (source == Source::kAd && value.empty()) value = CanonicalId(charge_.ad_id());
      if (value.find('\0') != std::string_view::npos) {
        row.Fail(column, "has a NUL byte; the file is damaged");
      }
      group_values_.append(value).push_back('\0');
    }
  }

  void Explain(const Row& row, const LoggedClick& logged) {
    v1::ExplainedClick& explained = own_.explained.emplace_back();
    const v1::BillingTerms& terms = biller_.terms();
    const int64_t price_micros = logged.cpc_micros.value_or(0);
    explained.set_row(row.Where());
    *explained.mutable_click() = click_;
    *explained.mutable_click()->mutable_app_id() = logged.app_id;
    explained.mutable_click()->set_cpc_micros(price_micros);
    *explained.mutable_terms() = terms;
    *explained.mutable_charge() = charge_;
    explained.set_factor_millionths(
        ChargeClick(terms, price_micros, logged.dwell_ms).factor_millionths);
    if (logged.dwell_ms) {
      explained.set_judged_dwell_ms(JudgedDwellMs(*logged.dwell_ms, terms.dwell_resolution_ms()));
    }
  }

  const Job& job_;
  Findings& all_;
  LogWriter* charges_;
  Findings own_;
  std::string lines_;
  // These are of the row that was last checked.
  Biller biller_;
  v1::Click click_;
  v1::Charge charge_;
  v1::BillingTerms terms_;
  std::string group_values_;
};

v1::InvoiceResult Summarize(const Job& job, const RowCounts& rows, Findings findings) {
  v1::InvoiceResult result;
  *result.mutable_log() = SummarizeLog(rows, *result.mutable_warnings());
  ChargeSums all;
  for (const auto& [values, sums] : findings.sums) all.Add(sums);
  *result.mutable_all() = all.ToMessage();

  std::vector<size_t> positions(job.groups.size());
  std::iota(positions.begin(), positions.end(), 0);
  for (const size_t& position : positions) {
    *result.add_groups() = GroupBy(findings.sums, job.group_names, {&position, 1});
  }
  *result.mutable_breakdown() = GroupBy(findings.sums, job.group_names,
                                        std::span(positions).subspan(positions.size() > 1 ? 1 : 0));
  for (v1::ExplainedClick& click : findings.explained) *result.add_explained() = std::move(click);

  for (const auto& [code, clicks] :
       {std::pair(v1::Warning::CLICKS_OF_UNKNOWN_APPS, all.unknown_app_clicks),
        {v1::Warning::TOKEN_AGE_NOT_CHECKED, findings.undated_winner_clicks}}) {
    if (clicks > 0) Warn(*result.mutable_warnings(), code, "", clicks, result.all().clicks());
  }
  return result;
}

}  // namespace

absl::StatusOr<v1::InvoiceResult> MakeInvoice(const Snapshot& snapshot,
                                              const InvoiceOptions& options) {
  const std::string& path = options.charges_path;
  // A read may prove void, or fail. So the charges wait for a read of their own if they could not
  // be taken back, or if their header needs all the log's columns.
  const bool writes_last =
      !path.empty() && (options.keep_columns || AtomicFile::IsWrittenInPlace(path));
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files,
                          ListLogFiles(options.paths, writes_last));
  const Job job(snapshot, options);
  ClickReader reader(files, job.columns, options.logs);
  Findings findings;
  RowCounts rows;
  std::optional<LogWriter> charges;
  const auto read = [&](bool writes) -> absl::Status {
    const OtherColumns other_columns = std::exchange(findings, {}).other_columns;
    if (writes) {
      ADRANK_ASSIGN_OR_RETURN(LogWriter file, CreateChargesFile(path, other_columns.names()));
      charges.emplace(std::move(file));
    }
    ADRANK_ASSIGN_OR_RETURN(rows, reader.Read([&] {
      return std::make_unique<InvoiceSink>(job, other_columns, findings,
                                           writes ? &*charges : nullptr);
    }));
    return options.logs.columns.CheckAllFound();
  };

  do {
    ADRANK_RETURN_IF_ERROR(read(!path.empty() && !writes_last));
  } while (reader.must_read_again());
  if (!options.explain_click_id.empty() && findings.explained.empty()) {
    return Invalid("no click has the click_id {}", Quoted(options.explain_click_id));
  }
  if (writes_last) ADRANK_RETURN_IF_ERROR(read(true));
  if (charges) ADRANK_RETURN_IF_ERROR(charges->Commit());
  return Summarize(job, rows, std::move(findings));
}

}  // namespace adrank
