#include "core/base/json.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include <algorithm>
#include <set>
#include <vector>

#include "core/base/spelling.h"
#include "core/base/text.h"

namespace adrank {
namespace {

namespace ondemand = simdjson::ondemand;
using google::protobuf::Descriptor;
using google::protobuf::EnumDescriptor;
using google::protobuf::FieldDescriptor;

std::string Choices(std::string_view given, const std::vector<std::string>& names) {
  const std::optional<std::string> meant = LikelyMeant(given, names);
  return fmt::format("{}the choices are {}",
                     meant ? fmt::format("did you mean {}? All ", *meant) : "",
                     fmt::join(names, ", "));
}

// Walks a document beside its schema. Protobuf's own parser lets the last of two equal keys win,
// gives no line, and names a type where a user needs the choices. simdjson throws on bad syntax.
class SchemaCheck {
 public:
  absl::Status Message(ondemand::value value, const Descriptor& type) {
    return Object(value, [&](const std::string& key, ondemand::value inner) {
      const FieldDescriptor* field = type.FindFieldByName(key);
      if (field == nullptr) field = type.FindFieldByCamelcaseName(key);
      return field != nullptr ? Field(inner, *field) : UnknownKey(key, type);
    });
  }

 private:
  // `check(key, value)` is called with the key at the end of path_.
  template <typename Check>
  absl::Status Object(ondemand::value value, Check check) {
    if (value.type() != ondemand::json_type::object) return Fail("must be an object, in braces");
    std::set<std::string> seen;
    for (auto member : value.get_object()) {
      const std::string key(std::string_view(member.unescaped_key()));
      if (!seen.insert(key).second)
        return Fail(fmt::format("has the key {} twice; keep one", Quoted(key)));
      path_.push_back(key);
      ADRANK_RETURN_IF_ERROR(check(key, member.value()));
      path_.pop_back();
    }
    return absl::OkStatus();
  }

  absl::Status Field(ondemand::value value, const FieldDescriptor& field) {
    if (value.is_null()) return absl::OkStatus();
    if (field.is_map()) {
      return Object(value, [&](const std::string&, ondemand::value inner) {
        return Single(inner, *field.message_type()->map_value());
      });
    }
    // Protobuf takes a lone value for a list of one.
    if (!field.is_repeated() || value.type() != ondemand::json_type::array)
      return Single(value, field);
    for (auto element : value.get_array()) ADRANK_RETURN_IF_ERROR(Single(element.value(), field));
    return absl::OkStatus();
  }

  absl::Status Single(ondemand::value value, const FieldDescriptor& field) {
    if (field.message_type() != nullptr) return Message(value, *field.message_type());
    const ondemand::json_type kind = value.type();
    if (kind == ondemand::json_type::object || kind == ondemand::json_type::array) {
      return Fail("must be a single value");
    }
    if (field.enum_type() == nullptr || kind == ondemand::json_type::number)
      return absl::OkStatus();
    const std::string given(kind == ondemand::json_type::string
                                ? std::string_view(value.get_string())
                                : Trim(value.raw_json_token()));
    const EnumDescriptor& type = *field.enum_type();
    if (type.FindValueByName(given) != nullptr) return absl::OkStatus();
    std::vector<std::string> names;
    // The first value of each of our enums is the unspecified one.
    for (int i = 1; i < type.value_count(); ++i) names.emplace_back(type.value(i)->name());
    return Fail(fmt::format("cannot be {}; {}", Quoted(given), Choices(given, names)));
  }

  absl::Status UnknownKey(const std::string& key, const Descriptor& type) {
    path_.pop_back();
    std::vector<std::string> names(type.field_count());
    for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
    return Fail(fmt::format("cannot have the key {}; {}", Quoted(key), Choices(key, names)));
  }

  absl::Status Fail(std::string_view problem) const {
    return Invalid(
        "{} {}",
        path_.empty() ? "the top level" : Printable(fmt::format("{}", fmt::join(path_, "."))),
        problem);
  }

  std::vector<std::string> path_;
};

absl::Status CheckAgainstSchema(std::string_view json, const Descriptor& type) {
  const simdjson::padded_string padded(json);
  ondemand::parser parser;
  ondemand::document document;
  const auto not_json = [](simdjson::error_code error) {
    return Invalid("not JSON in UTF-8: {}", simdjson::error_message(error));
  };
  if (const auto error = parser.iterate(padded).get(document)) return not_json(error);
  absl::Status status;
  bool ends_early = false;
  try {
    status = document.is_scalar() ? Invalid("not JSON with an object, in braces")
                                  : SchemaCheck().Message(document.get_value(), type);
  } catch (const simdjson::simdjson_error& error) {
    status = not_json(error.error());
    ends_early = error.error() == simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
  }
  if (status.ok()) return status;
  // For a text that ends too early, simdjson has no place, or from some release on that of the
  // start.
  const char* place = nullptr;
  const bool placed = !ends_early && document.current_location().get(place) == simdjson::SUCCESS;
  const size_t offset = placed ? place - padded.data() : json.size();
  return At(fmt::format("line {}", 1 + std::ranges::count(Trim(json.substr(0, offset)), '\n')),
            status);
}

}  // namespace

absl::Status ParseJson(std::string_view json, google::protobuf::Message& message) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  ADRANK_RETURN_IF_ERROR(CheckAgainstSchema(json, *message.GetDescriptor()));
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &message);
  if (!status.ok()) return Invalid("{}", Printable(Trim(std::string(status.message()))));
  return absl::OkStatus();
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    if (static_cast<unsigned char>(c) < ' ' || c == '<') {
      json += fmt::format("\\u{:04x}", c);
    } else {
      json += c;
    }
  }
  return json + '"';
}

std::string ToJson(const google::protobuf::Message& message, bool zeros) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = zeros;
#else
  options.always_print_primitive_fields = zeros;
#endif
  std::string json;
  // It fails only on google.protobuf.Any, which our schemas do not use.
  static_cast<void>(google::protobuf::util::MessageToJsonString(message, &json, options));
  return json;
}

}  // namespace adrank
