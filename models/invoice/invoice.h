// Bills a click log offline, with the code that the server uses.
#pragma once

#include <string>
#include <vector>

#include "adrank/v1/results/invoice.pb.h"
#include "core/model/snapshot.h"
#include "models/logs/log_options.h"

namespace adrank {

struct InvoiceOptions {
  std::vector<std::string> paths;
  LogOptions logs;
  std::vector<std::string> group_by;  // Columns to total by, besides app_id.
  std::string explain_click_id;
  bool tokens_only = false;   // There is no model, so a click without a token is a bad row.
  std::string charges_path;   // Where each click's charge goes, in the log's order. May be empty.
  bool keep_columns = false;  // Whether the log's other columns go there too.
};

// Each click is charged once, however many rows it has. On an error, nothing is written.
absl::StatusOr<v1::InvoiceResult> MakeInvoice(const Snapshot& snapshot,
                                              const InvoiceOptions& options);

}  // namespace adrank
