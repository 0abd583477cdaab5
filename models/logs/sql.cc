#include "models/logs/sql.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace adrank {
namespace {

std::string Enclose(std::string_view text, char quote) {
  std::string quoted;
  AppendQuoted(text, quote, quoted);
  return quoted;
}

}  // namespace

std::string SqlString(std::string_view text) { return Enclose(text, '\''); }

std::string SqlName(std::string_view name, SqlEngine engine) {
  return Enclose(name, engine == SqlEngine::kSpark ? '`' : '"');
}

std::string SqlTableName(std::string_view name, SqlEngine engine) {
  std::vector<std::string> parts = absl::StrSplit(std::string(name), '.');
  for (std::string& part : parts) part = SqlName(part, engine);
  return fmt::format("{}", fmt::join(parts, "."));
}

GroupQuery::GroupQuery(SqlEngine engine, std::string table, const Schema& schema,
                       std::span<const std::string> names)
    : engine_(engine), table_(std::move(table)), schema_(schema) {
  // With the table's alias, so that a name never means an output column.
  for (const std::string& name : names) {
    values_.push_back(name.empty() ? "" : "log." + SqlName(name, engine));
  }
}

std::string GroupQuery::Text(int column) const {
  return fmt::format("CAST({} AS STRING)", values_[column]);
}

std::string GroupQuery::Number(int column) const {
  return fmt::format("TRY_CAST({} AS DOUBLE)", values_[column]);
}

std::string GroupQuery::Flag(int column) const {
  return fmt::format(
      "CASE WHEN lower({0}) IN ('1', '1.0', 'true', 't', 'yes', 'y') THEN 1\n"
      "       WHEN lower({0}) IN ('0', '0.0', 'false', 'f', 'no', 'n') THEN 0 END",
      Text(column));
}

std::string GroupQuery::IsoDay(int column) const {
  return fmt::format(
      "CASE WHEN {0} LIKE '____-__-__%' AND substr({0}, 11, 1) IN ('', ' ', 'T', '-')\n"
      "       THEN substr({0}, 1, 10)\n"
      "       WHEN translate({0}, '0123456789', '') <> '' THEN NULL\n"
      "       WHEN length({0}) IN (8, 10, 12, 14, 17) AND {0} LIKE '20%'\n"
      "       THEN concat(substr({0}, 1, 4), '-', substr({0}, 5, 2), '-', substr({0}, 7, 2))\n"
      "       WHEN length({0}) IN (10, 13, 16, 19) AND {0} LIKE '1%'\n"
      "       THEN CAST(DATE '1970-01-01' + CAST(floor(CAST(substr({0}, 1, 10) AS BIGINT) / 86400) "
      "AS INT) AS STRING) END",
      Text(column));
}

std::string GroupQuery::IsWhole(int column, int64_t highest) const {
  return fmt::format("coalesce({0} BETWEEN 0 AND {1} AND {0} = floor({0}), false)", Number(column),
                     highest);
}

std::string GroupQuery::Let(std::string_view name, const std::string& expression) {
  // A subquery cannot use its own columns.
  const auto is_used = [&](const auto& column) {
    return expression.find("log." + column.first) != std::string::npos;
  };
  if (steps_.empty() || std::ranges::any_of(steps_.back(), is_used)) steps_.emplace_back();
  return "log." + steps_.back().emplace_back(fmt::format("adrank_{}", name), expression).first;
}

void GroupQuery::Key(int column) {
  if (Has(column)) Key(Text(column), schema_.columns[column]);
}

void GroupQuery::DayKey(int column) {
  if (!Has(column)) return;
  Replace(column, Let("date", Text(column)));
  Key(fmt::format("coalesce({}, {})", IsoDay(column), Text(column)), schema_.columns[column]);
}

void GroupQuery::Key(const std::string& expression, std::string_view as) {
  selected_.push_back(fmt::format("{} AS {}", expression, SqlName(as, engine_)));
  keys_.push_back(std::to_string(selected_.size()));
}

std::string GroupQuery::SumOnlyIf(const std::string& condition) {
  summed_ = Let("summed", condition);
  HiddenKey(Let("alone", fmt::format("CASE WHEN NOT {} THEN uuid() END", summed_)));
  return summed_;
}

void GroupQuery::Sum(std::string_view as, const std::string& number, const std::string& text) {
  Select(as, fmt::format("sum(CASE WHEN {} THEN {} END)", summed_, number), text);
}

void GroupQuery::Mean(std::string_view as, const std::string& number, const std::string& weight,
                      const std::string& text) {
  Select(as,
         fmt::format("round(sum(CASE WHEN {0} THEN {1} * {2} END) / nullif(sum({2}), 0))", summed_,
                     number, weight),
         text);
}

// The word NULL is for JSON, whose writers would leave a real one out, and with it the column.
void GroupQuery::Select(std::string_view as, const std::string& aggregate,
                        const std::string& text) {
  selected_.push_back(
      fmt::format("coalesce(CAST(CAST({} AS BIGINT) AS STRING),\n"
                  "           max(CASE WHEN NOT {} THEN {} END), 'NULL') AS {}",
                  aggregate, summed_, text, SqlName(as, engine_)));
}

std::string GroupQuery::ToString() const {
  std::string sql;
  std::string source = table_;
  for (size_t step = 0; step < steps_.size(); ++step) {
    sql += fmt::format("{} adrank_step{} AS (SELECT *", step == 0 ? "WITH" : ",", step + 1);
    for (const auto& [name, expression] : steps_[step]) {
      sql += fmt::format(",\n  {} AS {}", expression, name);
    }
    sql += fmt::format("\n  FROM {} AS log)\n", source);
    source = fmt::format("adrank_step{}", step + 1);
  }
  std::vector<std::string> selected = selected_;
  for (const int column : {schema_.source_rows, schema_.merged_rows}) {
    if (Has(column) || column == schema_.source_rows) {
      selected.push_back(fmt::format("CAST(sum({}) AS BIGINT) AS {}",
                                     Has(column) ? Number(column) : "1", schema_.columns[column]));
    }
  }
  return fmt::format("{}SELECT\n  {}\nFROM {} AS log{}\nGROUP BY {}", sql,
                     fmt::join(selected, ",\n  "), source,
                     filter_.empty() ? "" : "\nWHERE " + filter_, fmt::join(keys_, ", "));
}

}  // namespace adrank
