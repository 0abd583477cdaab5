// What a winner token means for a click that carries it.
#pragma once

#include <cstdint>

#include "adrank/v1/ad_service.pb.h"
#include "adrank/v1/billing_token.pb.h"
#include "core/base/status.h"

namespace adrank {

// A CPM or CPA ad is paid for by its impression or its conversion, so its clicks cost nothing.
inline int64_t PricePerClick(const v1::WinnerTerms& winner) {
  return winner.bid_type() == v1::CPC ? winner.price_micros() : 0;
}

// Refuses a click that names another app or price than its token, or that comes too late.
absl::Status CheckAgainst(const v1::WinnerTerms& winner, const v1::Click& click);

// Sets the fields of `charge` that say which impression was clicked.
void Describe(const v1::WinnerTerms& winner, v1::Charge& charge);

}  // namespace adrank
