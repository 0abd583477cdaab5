// Training data for a click model, cleaned of accidental clicks (section 6 of the paper).
#pragma once

#include <cstdint>

#include "adrank/v1/results/label.pb.h"
#include "models/label/impression_log.h"
#include "models/logs/log_writer.h"

namespace adrank {

enum class LabelMode : uint8_t {
  kFlag,  // Adds the columns verdict, accidental_probability and long_click.
  kDrop,  // Leaves out the rows of accidental clicks, and adds nothing.
  // Adds those columns and `label`: 1 for an intended click, and for any other row the chance of an
  // accident in its context. The labels add up to the clicks, so a model stays calibrated.
  kSoft,
};

// Copies the log to `output` in its own format and order, with every value as it was.
absl::StatusOr<v1::LabelResult> Label(const AppTable& apps, const LabelInput& input, LabelMode mode,
                                      LogWriter& output);

}  // namespace adrank
