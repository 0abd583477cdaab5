// A read's counts as part of a command's result.
#pragma once

#include "adrank/v1/results/log_summary.pb.h"
#include "adrank/v1/results/warning.pb.h"
#include "models/logs/row_counts.h"

namespace adrank {

// Also appends to `warnings` whatever in the read deserves a look.
//
//   *result.mutable_log() = SummarizeLog(rows, *result.mutable_warnings());
v1::LogSummary SummarizeLog(const RowCounts& counts,
                            google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

}  // namespace adrank
