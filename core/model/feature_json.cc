#include "core/model/feature_json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "core/base/text.h"

namespace adrank {

using google::protobuf::Struct;

std::string FeaturesToJson(const FeatureValues& features) {
  constexpr size_t kLongest = 64 << 10;
  if (features.empty()) return "";
  Struct object;
  for (const auto& [name, value] : features)
    (*object.mutable_fields())[name].set_string_value(value);
  std::string json;
  const bool written = google::protobuf::util::MessageToJsonString(object, &json).ok();
  return written && json.size() <= kLongest ? json : "";
}

absl::Status ParseFeaturesJson(std::string_view json, FeatureValues& features) {
  Struct object;
  if (!google::protobuf::util::JsonStringToMessage(std::string(json), &object).ok())
    return Invalid("it should look like {{\"age\": \"25-34\"}}");
  for (const auto& [name, value] : object.fields()) {
    if (value.has_list_value() || value.has_struct_value())
      return Invalid("the value of {} is a list or an object", Quoted(name));
    features[name] = value.has_number_value() ? fmt::format("{}", value.number_value())
                     : value.has_bool_value() ? fmt::format("{}", value.bool_value())
                                              : value.string_value();
  }
  return absl::OkStatus();
}

}  // namespace adrank
