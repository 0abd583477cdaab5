// Bills a click log offline, with the code that the server uses.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/report/text_table.h"
#include "core/base/file.h"
#include "core/model/snapshot.h"
#include "models/logs/log_reader.h"

namespace adrank {

// A row's clicks times its CPC can pass 2^63.
using Micros = __int128;

struct InvoiceTotals {
  void Add(const InvoiceTotals& other);

  // The share of what waiving all accidental clicks would lose that discounting them keeps.
  double LossAvoided() const;

  std::array<int64_t, v1::Verdict_ARRAYSIZE> clicks = {};
  int64_t unknown_app_clicks = 0;
  Micros charged = 0;                                        // Under each click's own rule.
  std::array<Micros, v1::BillingRule_ARRAYSIZE> under = {};  // Had this been every click's rule.
};

struct InvoiceOptions {
  std::vector<std::string> paths;
  LogOptions logs;
  std::vector<std::string> group_by;  // Columns to total by, besides app_id.
  std::string explain_click_id;
  bool tokens_only = false;  // There is no model, so a click without a token is a bad row.
};

struct Invoice {
  // By column, and by value. Money is in micros if `exact`, and else in currency units.
  TextTable ToTable(bool exact) const;

  InvoiceTotals all;
  std::vector<std::pair<std::string, std::map<std::string, InvoiceTotals>>> groups;
  std::string explanation;
  RowCounts rows;
};

// Writes each row's charge to `charges` as CSV, in the log's order, unless that is null.
absl::StatusOr<Invoice> MakeInvoice(const Snapshot& snapshot, const InvoiceOptions& options,
                                    AtomicFile* charges);

}  // namespace adrank
