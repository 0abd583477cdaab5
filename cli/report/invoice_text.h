// An invoice for a terminal and for a spreadsheet.
#pragma once

#include <string>

#include "adrank/v1/results/invoice.pb.h"

namespace adrank {

// The totals, or the arithmetic of the explained clicks if there are any.
std::string InvoiceText(const v1::InvoiceResult& invoice);

// A row for the whole log, and one for each value of each column, with money in micros.
std::string TotalsCsv(const v1::InvoiceResult& invoice);

// A row for each combination of values, with money in micros.
std::string BreakdownCsv(const v1::InvoiceResult& invoice);

// The sentence of a warning of invoice's own. WarningText calls it.
std::string InvoiceWarningText(const v1::Warning& warning);

}  // namespace adrank
