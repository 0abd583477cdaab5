// Adding a coded warning to a command's result.
#pragma once

#include <optional>
#include <string>

#include "adrank/v1/results/warning.pb.h"

namespace adrank {

using Warnings = google::protobuf::RepeatedPtrField<v1::Warning>;

// The comment on `code` says what the other three hold.
inline void Warn(Warnings& warnings, v1::Warning::Code code, const std::string& subject = "",
                 std::optional<double> value = {}, std::optional<double> reference = {}) {
  v1::Warning& warning = *warnings.Add();
  warning.set_code(code);
  warning.set_subject(subject);
  if (value) warning.set_value(*value);
  if (reference) warning.set_reference(*reference);
}

}  // namespace adrank
