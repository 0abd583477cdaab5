// Building blocks for the queries that reduce a raw table to counts, on DuckDB or Spark.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace adrank {

enum class SqlEngine : uint8_t { kDuckDb, kSpark };

// One SELECT ... GROUP BY. A value that the query cannot make sense of must reach the reader as it
// is, or as NULL where the reader refuses that, so that no bad row is dropped silently.
class GroupQuery {
 public:
  GroupQuery(SqlEngine engine, std::string table) : engine_(engine), table_(std::move(table)) {}

  // Expressions for a column that the user named.
  std::string Name(std::string_view column) const;
  std::string Text(std::string_view column) const;
  std::string Number(std::string_view column) const;
  std::string Day(std::string_view column) const;
  std::string IsCount(std::string_view column) const;

  void Key(const std::string& expression, std::string_view as);
  // Parts the groups without being selected.
  void HiddenKey(const std::string& expression) { keys_.push_back(expression); }
  void Aggregate(const std::string& expression, std::string_view as);

  std::string ToString() const;

 private:
  SqlEngine engine_;
  std::string table_;
  std::vector<std::string> selected_;
  std::vector<std::string> keys_;
};

// A table name, each dotted part of it quoted.
std::string SqlTableName(SqlEngine engine, std::string_view name);

// A DuckDB string literal.
std::string SqlString(std::string_view text);

}  // namespace adrank
