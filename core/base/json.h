// Protobuf messages as JSON, with the field names of the .proto files.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// Refuses an unknown or repeated key, as either would silently drop a setting. An error gives the
// line and the place, and for a wrong key or choice the right ones.
absl::Status ParseJson(std::string_view json, google::protobuf::Message& message);

// With `zeros`, a field without presence is printed at its zero value too.
std::string ToJson(const google::protobuf::Message& message, bool zeros = false);

// `text` as a JSON string, in its quotes. It has no "<", so it is safe inside an HTML script too.
std::string JsonString(std::string_view text);

}  // namespace adrank
