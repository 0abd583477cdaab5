#include "models/logs/parquet.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/text.h"
#include "models/logs/duckdb.h"
#include "models/logs/records.h"
#include "models/logs/sql.h"

namespace adrank {
namespace {

// A column of a file, or a member of a struct.
struct Field {
  bool operator==(const Field&) const = default;

  std::string name;        // Such as campaign.name.
  std::string expression;  // What selects it.
  std::string type;        // Whatever tells two types apart.
  bool is_nested = false;
  bool is_one_value = true;  // Not a list, a map or a struct.
};
using Fields = std::vector<Field>;

std::string AbsolutePath(const LogFile& file) { return std::filesystem::absolute(file.path); }

std::string PathList(std::span<const LogFile> files) {
  std::vector<std::string> paths;
  for (const LogFile& file : files) {
    // DuckDB reads a path as a pattern.
    paths.push_back(SqlString(
        absl::StrReplaceAll(AbsolutePath(file), {{"[", "[[]"}, {"*", "[*]"}, {"?", "[?]"}})));
  }
  return fmt::format("[{}]", fmt::join(paths, ", "));
}

std::string NameOf(std::span<const LogFile> files) {
  return files.front().name + (files.size() > 1 ? " and others" : "");
}

// Builds one file's fields from its schema, which is a tree with each node before its children.
class FieldTree {
 public:
  void Add(std::string_view name, std::string_view type, uint64_t children, bool is_list) {
    while (!open_.empty() && open_.back().children_left == 0) open_.pop_back();
    Node node = {.children_left = children, .in_list = is_list};
    if (!open_.empty()) {  // Else it is the root.
      Node& parent = open_.back();
      --parent.children_left;
      node.in_list |= parent.in_list;
      const bool nested = open_.size() > 1;
      node.field = {nested ? fmt::format("{}.{}", parent.field.name, name) : std::string(name),
                    (nested ? parent.field.expression : "file") + "." + SqlName(name),
                    std::string(type), nested, children == 0 && !is_list};
      if (!parent.in_list) fields_.push_back(node.field);
    }
    open_.push_back(std::move(node));
  }

  const Fields& fields() const { return fields_; }

 private:
  struct Node {
    Field field = {};
    uint64_t children_left;
    bool in_list;
  };

  std::vector<Node> open_;
  Fields fields_;
};

// By absolute path.
absl::StatusOr<std::map<std::string, FieldTree>> ReadSchemas(std::span<const LogFile> files) {
  const std::string sql = fmt::format(
      "SELECT file_name, name, concat_ws(' ', type, converted_type, scale, precision, "
      "logical_type),"
      " num_children, repetition_type = 'REPEATED' AND type IS NOT NULL OR"
      " converted_type IN ('LIST', 'MAP', 'MAP_KEY_VALUE') FROM parquet_schema({})",
      PathList(files));
  ADRANK_ASSIGN_OR_RETURN(const auto query, DuckDbQuery::Start(sql, "csv", NameOf(files)));
  std::string text;
  for (bool more = true; more;) {
    ADRANK_ASSIGN_OR_RETURN(more, query->Append(kMaxRecordBytes, text));
  }
  std::map<std::string, FieldTree> trees;
  RecordReader reader(text, {.quotes = Quotes::kDoubled});
  for (reader.Next(); !reader.done();) {
    const std::vector<std::string_view>& node = reader.Next().fields;
    if (node.size() != 5) return absl::InternalError("duckdb described the files in another way");
    trees[std::string(node[0])].Add(node[1], node[2], ParseNumericId(node[3]).value_or(0),
                                    node[4] == "true");
  }
  return trees;
}

// Plans the query for files that all have `fields`, and folders of the same names.
class TablePlanner {
 public:
  TablePlanner(std::span<const LogFile> files, const Fields& fields, const Schema& schema,
               const ColumnMap& map)
      : files_(files), fields_(fields), schema_(schema), map_(map) {
    std::vector<std::string> names;
    for (const Field& field : fields) names.push_back(field.name);
    columns_ = MatchColumns(std::move(names), files.front().partitions, schema, map);
  }

  absl::StatusOr<ParquetTable> Plan() {
    if (!columns_.missing.empty()) {
      return MissingColumn(columns_.missing.front(), columns_, schema_, map_);
    }
    ADRANK_RETURN_IF_ERROR(AcceptColumns(columns_, schema_, map_));
    for (size_t position = 0; position < fields_.size(); ++position) {
      if (fields_[position].is_one_value || !IsRead(position)) continue;
      return Invalid(
          "column {} is a list, a map or a struct, not one value; a member is named as a.b",
          Printable(fields_[position].name));
    }
    return ParquetTable{files_.size(), NameOf(files_), schema_.reduce ? Counts() : AllColumns(),
                        schema_.reduce != nullptr, columns_};
  }

 private:
  bool IsRead(size_t position) const {
    return std::ranges::count(columns_.positions, static_cast<int>(position)) > 0;
  }

  // DuckDB's own hive_partitioning would let a folder outrank the file's column.
  std::string ValueAt(size_t position) const {
    if (position < fields_.size()) return fields_[position].expression;
    std::vector<std::string> values;
    for (const LogFile& file : files_) {
      const auto folder = std::ranges::find(file.partitions, columns_.names[position],
                                            &Partitions::value_type::first);
      values.push_back(SqlString(folder != file.partitions.end()
                                     ? folder->second
                                     : columns_.given_values[position - fields_.size()]));
    }
    return fmt::format("[{}][CAST(file.file_index AS BIGINT) + 1]", fmt::join(values, ", "));
  }

  std::string Select(const std::vector<std::string>& columns) const {
    return fmt::format(
        "SELECT {} FROM read_parquet({}, binary_as_string = true, hive_partitioning = false) AS "
        "file",
        fmt::join(columns, ", "), PathList(files_));
  }

  std::string AllColumns() const {
    std::vector<std::string> selected;
    for (size_t position = 0; position < columns_.names.size(); ++position) {
      const bool is_own = position < fields_.size();
      if (is_own && fields_[position].is_nested && !IsRead(position)) continue;
      // A constant is left to the reader, like that of a CSV file.
      if (!is_own && std::ranges::count(files_.front().partitions, columns_.names[position],
                                        &Partitions::value_type::first) == 0) {
        continue;
      }
      selected.push_back(ValueAt(position) + " AS " + SqlName(columns_.names[position]));
    }
    return Select(selected);
  }

  std::string Counts() const {
    std::vector<std::string> names(schema_.columns.size());
    std::vector<std::string> selected;
    for (size_t column = 0; column < names.size(); ++column) {
      if (columns_.positions[column] == kAbsent) continue;
      names[column] = schema_.columns[column];
      selected.push_back(ValueAt(columns_.positions[column]) + " AS " + SqlName(names[column]));
    }
    std::string rows = Select(selected);
    // The rows of one event may be in different tables, so only the reader can merge them.
    if (std::ranges::any_of(schema_.event_ids, [&](int id) { return !names[id].empty(); })) {
      return rows;
    }
    // Where there is no query, the reader says what is wrong with the columns.
    GroupQuery query(SqlEngine::kDuckDb, "(" + rows + ")", schema_, names);
    return schema_.reduce(query).ok() ? query.ToString() : rows;
  }

  std::span<const LogFile> files_;
  const Fields& fields_;
  const Schema& schema_;
  const ColumnMap& map_;
  Columns columns_;
};

}  // namespace

absl::StatusOr<std::vector<ParquetTable>> PlanParquet(std::span<const LogFile> files,
                                                      const Schema& schema, const ColumnMap& map) {
  ADRANK_ASSIGN_OR_RETURN(auto trees, ReadSchemas(files));
  std::vector<ParquetTable> tables;
  while (!files.empty()) {
    const Fields& fields = trees[AbsolutePath(files.front())].fields();
    const auto is_alike = [&](const LogFile& file) {
      constexpr auto kName = &Partitions::value_type::first;
      return trees[AbsolutePath(file)].fields() == fields &&
             std::ranges::equal(file.partitions, files.front().partitions, {}, kName, kName);
    };
    const std::span<const LogFile> alike(files.begin(), std::ranges::find_if_not(files, is_alike));
    absl::StatusOr<ParquetTable> table = TablePlanner(alike, fields, schema, map).Plan();
    ADRANK_RETURN_IF_ERROR(At(NameOf(alike), table.status()));
    tables.push_back(*std::move(table));
    files = files.subspan(alike.size());
  }
  return tables;
}

}  // namespace adrank
