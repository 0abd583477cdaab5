#include "core/base/json.h"

#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "core/base/text.h"

namespace adrank {
namespace {

// Protobuf's parser lets the last of two equal keys win, and gives no line for a syntax error.
class SyntaxCheck final : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_array(size_t) override { return true; }
  bool end_array() override { return true; }
  bool start_object(size_t) override {
    keys_.emplace_back();
    return true;
  }
  bool end_object() override {
    keys_.pop_back();
    return true;
  }
  bool key(string_t& key) override {
    if (keys_.back().insert(key).second) return true;
    status_ = Invalid("the key {} appears twice in one object; keep one", Quoted(key));
    return false;
  }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    std::string_view what = error.what();
    what.remove_prefix(what.find("] ") + 2);
    status_ = Invalid("not JSON in UTF-8: {}", what.substr(0, what.find("; last read")));
    return false;
  }

  const absl::Status& status() const { return status_; }

 private:
  std::vector<std::set<std::string>> keys_;
  absl::Status status_;
};

}  // namespace

absl::Status ParseJson(std::string_view json, google::protobuf::Message& message) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  SyntaxCheck check;
  if (!nlohmann::json::sax_parse(json, &check)) return check.status();
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &message);
  if (!status.ok()) return Invalid("{}", Printable(Trim(std::string(status.message()))));
  return absl::OkStatus();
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
