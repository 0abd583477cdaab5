// Building blocks for the queries that reduce a raw table to counts, on DuckDB or Spark.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/logs/schema.h"

namespace adrank {

enum class SqlEngine : uint8_t { kDuckDb, kSpark };

// One SELECT ... GROUP BY whose result reads as the table would. The reader alone judges values: a
// key reaches it as text, and a row that the query cannot add up reaches it by itself, unchanged.
//
//   query.Key(ad);
//   query.SumOnlyIf(query.IsWhole(clicks, kMaxCount));
//   query.Sum("clicks", query.Number(clicks), query.Text(clicks));
class GroupQuery {
 public:
  // `names` has the table's name for each column of `schema`, or "". `schema` outlives this.
  GroupQuery(SqlEngine engine, std::string table, const Schema& schema,
             std::span<const std::string> names);

  bool Has(int column) const { return column != kAbsent && !values_[column].empty(); }

  // Expressions for the value of a column. All but Text are NULL for one that is not of their kind.
  std::string Text(int column) const;
  std::string Number(int column) const;
  std::string Flag(int column) const;    // 0 or 1.
  std::string IsoDay(int column) const;  // As ParseLogDate reads it.
  // A condition that is never NULL.
  std::string IsWhole(int column, int64_t highest) const;

  // Works `expression` out once for each row, and returns what stands for it from then on.
  std::string Let(std::string_view name, const std::string& expression);
  // Makes `expression` the column's value from here on.
  void Replace(int column, std::string expression) { values_[column] = std::move(expression); }
  // Leaves out the other rows.
  void KeepOnly(std::string condition) { filter_ = std::move(condition); }

  // Groups by a column's text, if the table has it.
  void Key(int column);
  // The same, with timestamps cut to their day.
  void DayKey(int column);
  void Key(const std::string& expression, std::string_view as);
  // Parts the groups without being selected.
  void HiddenKey(const std::string& expression) { keys_.push_back(expression); }

  // Gives each row for which `condition` is false a group of its own, and returns what stands for
  // the condition. It is called once, before Sum and Mean.
  std::string SumOnlyIf(const std::string& condition);
  // Selects the sum of `number`, or the `text` of a row that is not summed.
  void Sum(std::string_view as, const std::string& number, const std::string& text);
  // The same for the mean, by `weight`, rounded to a whole number.
  void Mean(std::string_view as, const std::string& number, const std::string& weight,
            const std::string& text);

  std::string ToString() const;

 private:
  void Select(std::string_view as, const std::string& aggregate, const std::string& text);

  SqlEngine engine_;
  std::string table_;
  const Schema& schema_;
  std::vector<std::string> values_;  // By schema column.
  // What Let adds, by subquery: each name and its expression.
  std::vector<std::vector<std::pair<std::string, std::string>>> steps_;
  std::string filter_;
  std::string summed_ = "true";
  std::vector<std::string> selected_;
  std::vector<std::string> keys_;
};

// A column's name, quoted.
std::string SqlName(std::string_view name, SqlEngine engine = SqlEngine::kDuckDb);

// A table's name, each dotted part of it quoted.
std::string SqlTableName(std::string_view name, SqlEngine engine);

// A DuckDB string literal.
std::string SqlString(std::string_view text);

}  // namespace adrank
