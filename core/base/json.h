// Protobuf messages as JSON, with the field names of the .proto files.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// Refuses an unknown or repeated key and names it: either would silently drop a setting.
absl::Status ParseJson(std::string_view json, google::protobuf::Message& message);

// With `zeros`, a field without presence is printed at its zero value too.
std::string ToJson(const google::protobuf::Message& message, bool zeros = false);

}  // namespace adrank
