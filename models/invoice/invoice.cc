#include "models/invoice/invoice.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <numeric>

#include "core/base/text.h"
#include "core/bill/biller.h"
#include "core/bill/charge.h"
#include "core/model/limits.h"
#include "core/model/values.h"
#include "models/logs/dwell_column.h"

namespace adrank {
namespace {

constexpr std::array kRules = {v1::CHARGE_IN_FULL, v1::DISCOUNT_ACCIDENTAL, v1::EQUAL_ROI,
                               v1::WAIVE_ACCIDENTAL};

struct InvoiceColumns {
  explicit InvoiceColumns(const InvoiceOptions& options) {
    if (!options.explain_click_id.empty()) schema.required.push_back({click});
    for (const std::string& name : options.group_by) groups.push_back(schema.Require(name));
  }

  Schema schema = {.what = "click log"};
  int app = schema.Require("app_id");
  DwellColumn dwell{schema};
  int cpc = schema.Require("cpc_micros");
  int click = schema.Add("click_id");
  int clicks = schema.Add("clicks");
  int segment = schema.Add("segment");
  int token = schema.Add("billing_token");
  int policy = schema.Add("policy");
  int date = schema.Add("date");
  std::vector<int> groups = {app};
};

std::string Explain(const Row& row, const v1::Click& click, const v1::BillingTerms& terms,
                    const ClickCharge& charge) {
  std::string text = fmt::format(
      "Click {} on app {} ({})\n  Terms: model {}, from {}; rule {}; the app's factor is {:.6f}.\n",
      Quoted(click.click_id()), Quoted(click.app_id()), row.Where(),
      Printable(terms.model_version()),
      click.billing_token().empty() ? "the model file" : "the click's billing token",
      v1::BillingRule_Name(terms.rule()), terms.factor_millionths() / 1e6);
  if (click.has_dwell_ms()) {
    const int64_t judged = JudgedDwellMs(click.dwell_ms(), terms.dwell_resolution_ms());
    text += fmt::format("  Dwell: {} ms", click.dwell_ms());
    if (judged != click.dwell_ms())
      text += fmt::format(", which in steps of {} ms counts as {} ms", terms.dwell_resolution_ms(),
                          judged);
    text += fmt::format(". That is {}under the threshold of {} ms, so the click is {}.\n",
                        charge.verdict == v1::ACCIDENTAL ? "" : "not ", terms.threshold_ms(),
                        v1::Verdict_Name(charge.verdict));
  } else {
    text += "  Dwell: none, so the click is UNMEASURED and is charged as a valid one.\n";
  }
  text +=
      fmt::format("  Charge: {} x {:.6f}, rounded down, is {} micros; the discount is {} micros",
                  click.cpc_micros(), charge.factor_millionths / 1e6, charge.charge_micros,
                  click.cpc_micros() - charge.charge_micros);
  if (charge.reason != v1::FULL_PRICE_REASON_UNSPECIFIED)
    text += " (" + v1::FullPriceReason_Name(charge.reason) + ")";
  return text + ".\n";
}

// What the sinks share.
struct Job {
  const Snapshot& snapshot;
  const InvoiceOptions& options;
  const InvoiceColumns columns;
  AtomicFile* charges;
  Invoice invoice = {};
  DwellUnitCheck units = {};
};

class InvoiceSink final : public RowSink {
 public:
  InvoiceSink(Job& job, const Layout& layout)
      : job_(job), layout_(layout), groups_(job.columns.groups.size()) {}

  void Add(Row& row) override {
    const InvoiceColumns& columns = job_.columns;
    row.ApplyWindow(columns.date);
    const int64_t count = row.Has(columns.clicks) ? row.Count(columns.clicks) : 1;
    const std::optional<int64_t> dwell_ms = ReadClick(row);
    const std::string_view policy = row.OptionalId(columns.policy);
    if (!row.ok()) return;
    charge_.Clear();
    if (const absl::Status status = biller_.Bill(job_.snapshot, policy, click_, charge_);
        !status.ok()) {
      row.Fail(MessageOf(status));
      return;
    }
    columns.dwell.Note(row, dwell_ms, count, sizes_);

    InvoiceTotals totals;
    totals.clicks[charge_.verdict()] = count;
    if (biller_.terms().full_price_reason() == v1::UNKNOWN_APP) totals.unknown_app_clicks = count;
    totals.charged = Micros{count} * charge_.charge_micros();
    terms_ = biller_.terms();
    for (const v1::BillingRule rule : kRules) {
      terms_.set_rule(rule);
      totals.under[rule] =
          Micros{count} * ChargeClick(terms_, click_.cpc_micros(), dwell_ms).charge_micros;
    }
    for (size_t i = 0; i < groups_.size(); ++i)
      groups_[i][CanonicalId(row.Text(columns.groups[i]))].Add(totals);
    if (job_.charges != nullptr) AppendCharge(count);
    if (!click_.click_id().empty() && click_.click_id() == job_.options.explain_click_id) {
      explanation_ += Explain(row, click_, biller_.terms(),
                              ChargeClick(biller_.terms(), click_.cpc_micros(), dwell_ms));
    }
  }

  absl::Status Commit() override {
    for (size_t i = 0; i < groups_.size(); ++i) {
      for (const auto& [value, totals] : groups_[i])
        job_.invoice.groups[i].second[value].Add(totals);
    }
    job_.invoice.explanation += explanation_;
    job_.units.Add(layout_.file_name, sizes_);
    if (job_.charges != nullptr) job_.charges->Write(lines_);
    return absl::OkStatus();
  }

 private:
  std::optional<int64_t> ReadClick(Row& row) {
    const InvoiceColumns& columns = job_.columns;
    click_.Clear();
    *click_.mutable_app_id() = row.Id(columns.app);
    *click_.mutable_click_id() = row.Text(columns.click);
    *click_.mutable_segment() = row.OptionalId(columns.segment);
    *click_.mutable_billing_token() = row.Text(columns.token);
    click_.set_cpc_micros(row.Whole(columns.cpc, kMaxMoneyMicros));
    if (job_.options.tokens_only && click_.billing_token().empty()) {
      row.Fail(columns.token, "is missing; give --model for the clicks that have no token");
    }
    const std::optional<int64_t> dwell_ms = columns.dwell.Read(row);
    if (dwell_ms) click_.set_dwell_ms(*dwell_ms);
    return dwell_ms;
  }

  void AppendCharge(int64_t count) {
    for (const std::string* text :
         {&click_.click_id(), &click_.app_id(), &charge_.model_version()}) {
      AppendCsvField(*text, lines_);
      lines_ += ',';
    }
    fmt::format_to(std::back_inserter(lines_), FMT_COMPILE("{},{},{},{},{},{},{},{}\n"), count,
                   v1::Verdict_Name(charge_.verdict()), click_.cpc_micros(),
                   charge_.charge_micros(), charge_.discount_micros(), charge_.threshold_ms(),
                   charge_.reason() == v1::FULL_PRICE_REASON_UNSPECIFIED
                       ? std::string_view("")
                       : v1::FullPriceReason_Name(charge_.reason()),
                   charge_.billing_token());
  }

  Job& job_;
  const Layout& layout_;
  Biller biller_;
  v1::Click click_;
  v1::Charge charge_;
  v1::BillingTerms terms_;
  std::vector<StringMap<InvoiceTotals>> groups_;
  std::string lines_;
  std::string explanation_;
  DwellSizes sizes_;
};

}  // namespace

void InvoiceTotals::Add(const InvoiceTotals& other) {
  for (size_t i = 0; i < clicks.size(); ++i) clicks[i] += other.clicks[i];
  for (size_t i = 0; i < under.size(); ++i) under[i] += other.under[i];
  unknown_app_clicks += other.unknown_app_clicks;
  charged += other.charged;
}

double InvoiceTotals::LossAvoided() const {
  return static_cast<double>(under[v1::DISCOUNT_ACCIDENTAL] - under[v1::WAIVE_ACCIDENTAL]) /
         static_cast<double>(under[v1::CHARGE_IN_FULL] - under[v1::WAIVE_ACCIDENTAL]);
}

TextTable Invoice::ToTable(bool exact) const {
  const std::string unit = exact ? "_micros" : "";
  TextTable table = {
      {"by", "value", "clicks", "accidental", "unmeasured", "charged" + unit, "in_full" + unit,
       "discounted" + unit, "equal_roi" + unit, "waived" + unit, "loss_avoided"},
      2};
  const auto add = [&](const std::string& by, const std::string& value,
                       const InvoiceTotals& totals) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{by, value});
    for (const int64_t count : {std::reduce(totals.clicks.begin(), totals.clicks.end()),
                                totals.clicks[v1::ACCIDENTAL], totals.clicks[v1::UNMEASURED]}) {
      row.push_back(exact ? std::to_string(count) : WithCommas(count));
    }
    const auto money = [&](Micros micros) {
      return exact ? fmt::format("{}", micros)
                   : fmt::format("{:.2f}", static_cast<double>(micros) / kMillion);
    };
    row.push_back(money(totals.charged));
    for (const v1::BillingRule rule : kRules) row.push_back(money(totals.under[rule]));
    const double avoided = totals.LossAvoided();
    row.push_back(!exact                ? Percent(avoided)
                  : std::isnan(avoided) ? ""
                                        : fmt::format("{:.4f}", avoided));
  };
  add("all", "", all);
  for (const auto& [column, values] : groups) {
    for (const auto& [value, totals] : values) add(column, value, totals);
  }
  return table;
}

absl::StatusOr<Invoice> MakeInvoice(const Snapshot& snapshot, const InvoiceOptions& options,
                                    AtomicFile* charges) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(options.paths));
  Job job = {snapshot, options, InvoiceColumns(options), charges};
  for (const int column : job.columns.groups)
    job.invoice.groups.emplace_back().first = job.columns.schema.columns[column];
  if (charges != nullptr) {
    charges->Write(
        "click_id,app_id,model_version,clicks,verdict,cpc_micros,charge_micros,discount_micros,"
        "threshold_ms,reason,billing_token\n");
  }
  ADRANK_ASSIGN_OR_RETURN(
      job.invoice.rows, ReadLog(files, job.columns.schema, options.logs, [&](const Layout& layout) {
        return std::make_unique<InvoiceSink>(job, layout);
      }));
  ADRANK_RETURN_IF_ERROR(job.units.Check(options.logs));
  ADRANK_RETURN_IF_ERROR(options.logs.columns.CheckAllFound());
  if (!options.explain_click_id.empty() && job.invoice.explanation.empty()) {
    return Invalid("no click has the click_id {}", Quoted(options.explain_click_id));
  }
  for (const auto& [app_id, totals] : job.invoice.groups.front().second)
    job.invoice.all.Add(totals);
  return std::move(job.invoice);
}

}  // namespace adrank
