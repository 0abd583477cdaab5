#include "cli/report/invoice_text.h"

#include <fmt/format.h>

#include <set>

#include "cli/report/log_text.h"
#include "cli/report/text_table.h"
#include "cli/report/warnings.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

// The rest of a long table is in --json, --totals and --breakdown.
constexpr size_t kRowsShown = 40;

enum class Audience : uint8_t { kPeople, kSpreadsheets };

TextTable TableOf(std::vector<std::string> text_columns, Audience audience) {
  TextTable table = {.text_columns = text_columns.size()};
  table.header = std::move(text_columns);
  table.header.insert(table.header.end(), {"clicks", "accidental", "unmeasured"});
  for (const std::string money : {"charged", "in_full", "discounted", "equal_roi", "waived"}) {
    table.header.push_back(audience == Audience::kPeople ? money : money + "_micros");
  }
  table.header.emplace_back("loss_avoided");
  return table;
}

void AddRow(std::vector<Cell> row, const v1::InvoiceTotals& totals, Audience audience,
            TextTable& table) {
  const bool for_people = audience == Audience::kPeople;
  for (const int64_t count :
       {totals.clicks(), totals.accidental_clicks(), totals.unmeasured_clicks()}) {
    row.push_back(for_people ? Cell::Count(count)
                             : Cell(std::to_string(count), static_cast<double>(count)));
  }
  for (const std::string& digits :
       {totals.charged_micros(), totals.in_full_micros(), totals.discounted_micros(),
        totals.equal_roi_micros(), totals.waived_micros()}) {
    const double micros = ParseNumber(digits).value_or(NAN);
    row.push_back(for_people ? Cell::Decimal(micros / kMillion, 2) : Cell(digits, micros));
  }
  const double avoided = totals.has_loss_avoided() ? totals.loss_avoided() : NAN;
  row.push_back(for_people                  ? Cell::Share(avoided)
                : totals.has_loss_avoided() ? Cell::Decimal(avoided, 4)
                                            : Cell());
  table.rows.push_back(std::move(row));
}

TextTable TotalsTable(const v1::InvoiceResult& invoice, Audience audience) {
  TextTable table = TableOf({"by", "value"}, audience);
  AddRow({"all", ""}, invoice.all(), audience, table);
  std::set<std::string> shown;
  for (const v1::InvoiceGroup& group : invoice.groups()) {
    // The file has a block for every column of --by, so that a program can count on its rows.
    if (audience == Audience::kPeople && !shown.insert(group.columns(0)).second) continue;
    for (const v1::InvoiceGroup::Line& line : group.lines()) {
      AddRow({group.columns(0), line.values(0)}, line.totals(), audience, table);
    }
  }
  return table;
}

TextTable BreakdownTable(const v1::InvoiceGroup& group, Audience audience) {
  TextTable table = TableOf({group.columns().begin(), group.columns().end()}, audience);
  for (const v1::InvoiceGroup::Line& line : group.lines()) {
    AddRow({line.values().begin(), line.values().end()}, line.totals(), audience, table);
  }
  return table;
}

std::string DwellText(const v1::ExplainedClick& explained) {
  const v1::Click& click = explained.click();
  if (!explained.has_judged_dwell_ms()) {
    return "none, so the click is UNMEASURED and is charged as a valid one.";
  }
  std::string text = fmt::format("{} ms", click.dwell_ms());
  if (explained.judged_dwell_ms() != click.dwell_ms()) {
    text += fmt::format(", which in steps of {} ms counts as {} ms",
                        explained.terms().dwell_resolution_ms(), explained.judged_dwell_ms());
  }
  const v1::Verdict verdict = explained.charge().verdict();
  return text + fmt::format(". That is {}under the threshold of {} ms, so the click is {}.",
                            verdict == v1::ACCIDENTAL ? "" : "not ",
                            explained.terms().threshold_ms(), v1::Verdict_Name(verdict));
}

std::string ExplanationText(const v1::ExplainedClick& explained) {
  const v1::Click& click = explained.click();
  const v1::BillingTerms& terms = explained.terms();
  const v1::Charge& charge = explained.charge();
  const auto factor = [](int32_t millionths) { return static_cast<double>(millionths) / kMillion; };
  return fmt::format(
      "Click {} on app {} ({})\n"
      "  Terms: model {}, from {}; rule {}; the app's factor is {:.6f}.\n"
      "  Dwell: {}\n"
      "  Charge: {} x {:.6f}, rounded down, is {} micros; the discount is {} micros{}.\n",
      Quoted(click.click_id()), Quoted(click.app_id()), explained.row(),
      Printable(terms.model_version()),
      click.billing_token().empty() ? "the model file" : "the click's billing token",
      v1::BillingRule_Name(terms.rule()), factor(terms.factor_millionths()), DwellText(explained),
      click.cpc_micros(), factor(explained.factor_millionths()), charge.charge_micros(),
      charge.discount_micros(),
      charge.reason() == v1::FULL_PRICE_REASON_UNSPECIFIED
          ? ""
          : " (" + v1::FullPriceReason_Name(charge.reason()) + ")");
}

}  // namespace

std::string InvoiceText(const v1::InvoiceResult& invoice) {
  std::string text;
  for (const v1::ExplainedClick& explained : invoice.explained())
    text += ExplanationText(explained);
  if (!text.empty()) return text;

  text = fmt::format("{}\n\n{}\n", LogSummaryText(invoice.log()),
                     TotalsTable(invoice, Audience::kPeople).ToText(kRowsShown));
  if (invoice.breakdown().columns_size() > 1) {
    text += BreakdownTable(invoice.breakdown(), Audience::kPeople).ToText(kRowsShown) + "\n";
  }
  text +=
      "Money is in currency units. `charged` is by each click's own rule, and the next four by one "
      "rule for all.\n";
  if (invoice.all().has_loss_avoided()) {
    text += fmt::format(
        "Discounting accidental clicks avoids {} of the loss that waiving them would bring.\n",
        Percent(invoice.all().loss_avoided()));
  }
  for (const v1::Warning& warning : invoice.warnings()) {
    text += fmt::format("Warning: {}\n", WarningText(warning));
  }
  return text;
}

std::string TotalsCsv(const v1::InvoiceResult& invoice) {
  return TotalsTable(invoice, Audience::kSpreadsheets).ToCsv();
}

std::string BreakdownCsv(const v1::InvoiceResult& invoice) {
  return BreakdownTable(invoice.breakdown(), Audience::kSpreadsheets).ToCsv();
}

std::string InvoiceWarningText(const v1::Warning& warning) {
  const std::string clicks =
      fmt::format("{} of {} clicks", WithCommas(static_cast<int64_t>(warning.value())),
                  WithCommas(static_cast<int64_t>(warning.reference())));
  if (warning.code() == v1::Warning::CLICKS_OF_UNKNOWN_APPS) {
    return clicks + " are of apps that the model does not know, which have no discount factor.";
  }
  return clicks +
         " have a winner's token and no date, so the token's age was not checked. Give the log a "
         "date column.";
}

}  // namespace adrank
