// The arithmetic of one click: its verdict and its charge. The server, the fit and the offline
// invoice all come here.
#pragma once

#include <cstdint>
#include <optional>

#include "adrank/v1/billing_token.pb.h"
#include "core/model/terms.h"

namespace adrank {

struct ClickCharge {
  v1::Verdict verdict;
  int32_t factor_millionths;  // The one applied to this click.
  int64_t charge_micros;
  v1::FullPriceReason reason;
};

// `cpc_micros` is 0 to kMaxMoneyMicros and `dwell_ms` is not negative.
ClickCharge ChargeClick(const v1::BillingTerms& terms, int64_t cpc_micros,
                        std::optional<int64_t> dwell_ms);

}  // namespace adrank
