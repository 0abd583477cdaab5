#include "models/logs/json_record.h"

#include <fmt/core.h>
#include <simdjson.h>

namespace adrank {

struct JsonRecord::Parser : simdjson::dom::parser {};

JsonRecord::JsonRecord() : parser_(std::make_unique<Parser>()) {}
JsonRecord::~JsonRecord() = default;

bool JsonRecord::Parse(std::string_view line) {
  fields_.clear();
  printed_.clear();
  simdjson::dom::object object;
  if (parser_->parse(line.data(), line.size()).get(object) != simdjson::SUCCESS) return false;
  for (const auto [key, value] : object) {
    std::string_view text;
    if (value.is_string()) {
      text = value.get_string().value_unsafe();
    } else if (value.type() == simdjson::dom::element_type::DOUBLE) {
      text = printed_.emplace_back(fmt::format("{}", value.get_double().value_unsafe()));
    } else if (!value.is_null()) {
      text = printed_.emplace_back(simdjson::minify(value));
    }
    fields_.emplace_back(key, text);
  }
  return true;
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace adrank
