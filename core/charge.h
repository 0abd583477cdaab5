// The arithmetic of one click: its verdict and its charge. The server, the fit and the offline
// invoice all come here.
#pragma once

#include <cstdint>
#include <optional>

#include "adrank/v1/billing_token.pb.h"

namespace adrank {

// The dwell by which a click is judged. An app that reports in steps rounds down, so a value on a
// step stands for the whole step and counts as its middle.
inline int64_t JudgedDwellMs(int64_t dwell_ms, int32_t resolution_ms) {
  const bool on_step = resolution_ms > 1 && dwell_ms % resolution_ms == 0;
  return on_step && dwell_ms <= INT32_MAX ? dwell_ms + resolution_ms / 2 : dwell_ms;
}

inline bool IsAccidental(int64_t dwell_ms, int32_t threshold_ms, int32_t resolution_ms) {
  return JudgedDwellMs(dwell_ms, resolution_ms) < threshold_ms;
}

int32_t ToMillionths(double factor);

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
