#include "models/logs/sql.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "core/base/text.h"

namespace adrank {
namespace {

std::string Enclose(std::string_view text, char quote) {
  std::string quoted;
  AppendQuoted(text, quote, quoted);
  return quoted;
}

std::string Identifier(SqlEngine engine, std::string_view name) {
  return Enclose(name, engine == SqlEngine::kSpark ? '`' : '"');
}

}  // namespace

std::string SqlString(std::string_view text) { return Enclose(text, '\''); }

std::string SqlTableName(SqlEngine engine, std::string_view name) {
  std::vector<std::string> parts = absl::StrSplit(std::string(name), '.');
  for (std::string& part : parts) part = Identifier(engine, part);
  return fmt::format("{}", fmt::join(parts, "."));
}

// With the table's alias, so that it never means an output column of the same name.
std::string GroupQuery::Name(std::string_view column) const {
  return "log." + Identifier(engine_, column);
}

std::string GroupQuery::Text(std::string_view column) const {
  return fmt::format("CAST({} AS STRING)", Name(column));
}

std::string GroupQuery::Number(std::string_view column) const {
  return fmt::format("TRY_CAST({} AS DOUBLE)", Name(column));
}

std::string GroupQuery::Day(std::string_view column) const {
  return fmt::format(
      "CASE WHEN substr({0}, 5, 1) = '-' AND substr({0}, 8, 1) = '-' THEN substr({0}, 1, 10)\n"
      "       WHEN length({0}) IN (10, 13) AND TRY_CAST({0} AS BIGINT) > 0\n"
      "       THEN CAST(CAST(floor(CAST(substr({0}, 1, 10) AS BIGINT) / 86400) * 86400 AS BIGINT) "
      "AS STRING)\n"
      "       ELSE {0} END",
      Text(column));
}

std::string GroupQuery::IsCount(std::string_view column) const {
  return fmt::format("coalesce({0} BETWEEN 0 AND 1e12 AND {0} = floor({0}), false)",
                     Number(column));
}

void GroupQuery::Key(const std::string& expression, std::string_view as) {
  Aggregate(expression, as);
  keys_.push_back(std::to_string(selected_.size()));
}

void GroupQuery::Aggregate(const std::string& expression, std::string_view as) {
  selected_.push_back(fmt::format("{} AS {}", expression, Identifier(engine_, as)));
}

std::string GroupQuery::ToString() const {
  return fmt::format("SELECT\n  {}\nFROM {} AS log\nGROUP BY {}", fmt::join(selected_, ",\n  "),
                     table_, fmt::join(keys_, ", "));
}

}  // namespace adrank
