// Adding up charges.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "adrank/v1/results/invoice.pb.h"
#include "core/base/hash.h"

namespace adrank {

// A row's clicks times its CPC can pass 2^63.
using Micros = __int128;

struct ChargeSums {
  // The sums of `count` clicks that each got `charge` under `terms`, whose rule it changes.
  static ChargeSums Of(int64_t count, const v1::Charge& charge, std::optional<int64_t> dwell_ms,
                       v1::BillingTerms& terms);

  void Add(const ChargeSums& other);
  v1::InvoiceTotals ToMessage() const;

  std::array<int64_t, v1::Verdict_ARRAYSIZE> clicks = {};
  int64_t unknown_app_clicks = 0;
  Micros charged = 0;                                        // Under each click's own rule.
  std::array<Micros, v1::BillingRule_ARRAYSIZE> under = {};  // Had this been every click's rule.
};

// Sums by the values of some columns, each followed by a NUL.
using SumsByValues = StringMap<ChargeSums>;

// The totals by the columns at `positions` among `names`, which are those of `sums`.
v1::InvoiceGroup GroupBy(const SumsByValues& sums, std::span<const std::string> names,
                         std::span<const size_t> positions);

}  // namespace adrank
