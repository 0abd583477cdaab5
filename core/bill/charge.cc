#include "core/bill/charge.h"

#include "core/model/limits.h"

namespace adrank {
namespace {

int32_t FactorFor(const v1::BillingTerms& terms, bool accidental) {
  switch (terms.rule()) {
    case v1::DISCOUNT_ACCIDENTAL:
      return accidental ? terms.factor_millionths() : kMillion;
    case v1::EQUAL_ROI:
      return terms.factor_millionths();
    case v1::WAIVE_ACCIDENTAL:
      return accidental ? 0 : kMillion;
    default:
      return kMillion;
  }
}

}  // namespace

ClickCharge ChargeClick(const v1::BillingTerms& terms, int64_t cpc_micros,
                        std::optional<int64_t> dwell_ms) {
  const bool accidental =
      dwell_ms && IsAccidental(*dwell_ms, terms.threshold_ms(), terms.dwell_resolution_ms());
  ClickCharge charge = {};
  charge.verdict = accidental ? v1::ACCIDENTAL : dwell_ms ? v1::VALID : v1::UNMEASURED;
  charge.factor_millionths = FactorFor(terms, accidental);
  charge.charge_micros = cpc_micros * charge.factor_millionths / kMillion;
  if (accidental && charge.charge_micros == cpc_micros) {
    charge.reason = terms.rule() == v1::CHARGE_IN_FULL    ? v1::DRY_RUN
                    : charge.factor_millionths < kMillion ? v1::FREE_CLICK
                                                          : terms.full_price_reason();
  }
  return charge;
}

}  // namespace adrank
