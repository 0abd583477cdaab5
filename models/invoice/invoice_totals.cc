#include "models/invoice/invoice_totals.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <map>
#include <numeric>
#include <vector>

#include "core/bill/charge.h"

namespace adrank {

ChargeSums ChargeSums::Of(int64_t count, const v1::Charge& charge, std::optional<int64_t> dwell_ms,
                          v1::BillingTerms& terms) {
  ChargeSums sums;
  sums.clicks[charge.verdict()] = count;
  if (terms.full_price_reason() == v1::UNKNOWN_APP) sums.unknown_app_clicks = count;
  sums.charged = Micros{count} * charge.charge_micros();
  const int64_t price_micros = charge.charge_micros() + charge.discount_micros();
  for (const v1::BillingRule rule :
       {v1::CHARGE_IN_FULL, v1::DISCOUNT_ACCIDENTAL, v1::EQUAL_ROI, v1::WAIVE_ACCIDENTAL}) {
    terms.set_rule(rule);
    sums.under[rule] = Micros{count} * ChargeClick(terms, price_micros, dwell_ms).charge_micros;
  }
  return sums;
}

void ChargeSums::Add(const ChargeSums& other) {
  for (size_t i = 0; i < clicks.size(); ++i) clicks[i] += other.clicks[i];
  for (size_t i = 0; i < under.size(); ++i) under[i] += other.under[i];
  unknown_app_clicks += other.unknown_app_clicks;
  charged += other.charged;
}

v1::InvoiceTotals ChargeSums::ToMessage() const {
  v1::InvoiceTotals totals;
  totals.set_clicks(std::reduce(clicks.begin(), clicks.end()));
  totals.set_accidental_clicks(clicks[v1::ACCIDENTAL]);
  totals.set_unmeasured_clicks(clicks[v1::UNMEASURED]);
  totals.set_charged_micros(fmt::format("{}", charged));
  totals.set_in_full_micros(fmt::format("{}", under[v1::CHARGE_IN_FULL]));
  totals.set_discounted_micros(fmt::format("{}", under[v1::DISCOUNT_ACCIDENTAL]));
  totals.set_equal_roi_micros(fmt::format("{}", under[v1::EQUAL_ROI]));
  totals.set_waived_micros(fmt::format("{}", under[v1::WAIVE_ACCIDENTAL]));
  // loss_avoided = (discounted - waived) / (in full - waived)
  const Micros waived = under[v1::WAIVE_ACCIDENTAL];
  if (under[v1::CHARGE_IN_FULL] > waived) {
    totals.set_loss_avoided(static_cast<double>(under[v1::DISCOUNT_ACCIDENTAL] - waived) /
                            static_cast<double>(under[v1::CHARGE_IN_FULL] - waived));
  }
  return totals;
}

v1::InvoiceGroup GroupBy(const SumsByValues& sums, std::span<const std::string> names,
                         std::span<const size_t> positions) {
  std::map<std::vector<std::string>, ChargeSums> lines;
  for (const auto& [key, part] : sums) {
    const std::vector<std::string> values = absl::StrSplit(key, '\0');
    std::vector<std::string> chosen;
    for (const size_t position : positions) chosen.push_back(values[position]);
    lines[std::move(chosen)].Add(part);
  }
  v1::InvoiceGroup group;
  for (const size_t position : positions) group.add_columns(names[position]);
  for (const auto& [values, total] : lines) {
    v1::InvoiceGroup::Line& line = *group.add_lines();
    line.mutable_values()->Assign(values.begin(), values.end());
    *line.mutable_totals() = total.ToMessage();
  }
  return group;
}

}  // namespace adrank
