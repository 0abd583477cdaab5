// Training data for a click model, cleaned of accidental clicks (section 6 of the paper).
#pragma once

#include <array>
#include <cstdint>

#include "core/base/file.h"
#include "models/label/impression_log.h"

namespace adrank {

enum class LabelMode : uint8_t {
  kFlag,  // Adds the columns verdict, accidental_probability and long_click.
  kDrop,  // Leaves out the rows of accidental clicks, and adds nothing.
  // Adds those columns and `label`: 1 for an intended click, and for any other row the chance of an
  // accident in its context. The labels add up to the clicks, so a model stays calibrated.
  kSoft,
};

struct LabelSummary {
  RowCounts rows;
  std::array<int64_t, v1::Verdict_ARRAYSIZE> verdicts = {};
};

// Copies the log to `output` in its own format and order, with every value as it was.
absl::StatusOr<LabelSummary> Label(const AppTable& apps, const LabelInput& input, LabelMode mode,
                                   AtomicFile& output);

}  // namespace adrank
