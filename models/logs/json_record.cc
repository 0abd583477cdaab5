#include "models/logs/json_record.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace adrank {
namespace {

// Keys grow with the depth, and no export has its columns deeper than this.
constexpr int kMaxKeyDepth = 8;

std::string WithBareWordsQuoted(std::string_view line) {
  std::string json;
  bool in_string = false;
  while (!line.empty()) {
    size_t length = in_string && line.front() == '\\' ? 2 : 1;
    in_string ^= line.front() == '"';
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !line.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    json.append(quote).append(line.substr(0, length)).append(quote);
    line.remove_prefix(std::min(length, line.size()));
  }
  return json;
}

}  // namespace

struct JsonRecord::Parser : simdjson::dom::parser {
  // NOLINTNEXTLINE(misc-no-recursion): kMaxKeyDepth bounds it.
  static void AddFields(simdjson::dom::object object, std::string_view parent, int depth,
                        JsonRecord& record) {
    using Type = simdjson::dom::element_type;
    const auto keep = [&](std::string text) -> std::string_view {
      return record.printed_.emplace_back(std::move(text));
    };
    for (const auto [key, value] : object) {
      const Type type = value.type();
      const Field field = {
          depth == 0 ? key : keep(fmt::format("{}.{}", parent, key)),
          type == Type::STRING       ? value.get_string().value_unsafe()
          : type == Type::NULL_VALUE ? std::string_view()
          : type == Type::INT64      ? keep(fmt::to_string(value.get_int64().value_unsafe()))
          : type == Type::DOUBLE     ? keep(fmt::to_string(value.get_double().value_unsafe()))
                                     : keep(simdjson::minify(value)),
          type == Type::ARRAY || type == Type::OBJECT, depth > 0};
      record.fields_.push_back(field);
      if (record.nested_ && type == Type::OBJECT && depth < kMaxKeyDepth) {
        AddFields(value.get_object().value_unsafe(), field.key, depth + 1, record);
      }
    }
  }
};

JsonRecord::JsonRecord(bool nested) : nested_(nested), parser_(std::make_unique<Parser>()) {}
JsonRecord::~JsonRecord() = default;

bool JsonRecord::Parse(std::string_view line) {
  fields_.clear();
  printed_.clear();
  simdjson::dom::object object;
  const auto parse = [&](std::string_view json) {
    return parser_->parse(json.data(), json.size()).get(object) == simdjson::SUCCESS;
  };
  if (!parse(line) && !parse(WithBareWordsQuoted(line))) return false;
  Parser::AddFields(object, "", 0, *this);
  return true;
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace adrank
