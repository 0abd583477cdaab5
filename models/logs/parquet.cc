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
#include "models/logs/values.h"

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
               const LogOptions& options)
      : files_(files), fields_(fields), schema_(schema), options_(options) {
    std::vector<std::string> names;
    for (const Field& field : fields) names.push_back(field.name);
    columns_ = MatchColumns(std::move(names), files.front().partitions, schema, options.columns);
  }

  absl::StatusOr<ParquetTable> Plan() {
    if (!columns_.missing.empty()) {
      return MissingColumn(columns_.missing.front(), columns_, schema_, options_.columns);
    }
    ADRANK_RETURN_IF_ERROR(AcceptColumns(columns_, schema_, options_.columns));
    for (size_t position = 0; position < fields_.size(); ++position) {
      if (fields_[position].is_one_value || !IsRead(position)) continue;
      return Invalid(
          "column {} is a list, a map or a struct, not one value; a member is named as a.b",
          Printable(fields_[position].name));
    }
    return ParquetTable{files_.size(), NameOf(files_), Query(), columns_.similar};
  }

 private:
  bool IsRead(size_t position) const {
    return std::ranges::count(columns_.positions, static_cast<int>(position)) > 0;
  }

  // DuckDB's own hive_partitioning would let a folder outrank the file's column.
  std::string FolderValues(const std::string& name) const {
    std::vector<std::string> values;
    for (const LogFile& file : files_) {
      values.push_back(SqlString(
          std::ranges::find(file.partitions, name, &Partitions::value_type::first)->second));
    }
    return fmt::format("[{}][CAST(file.file_index AS BIGINT) + 1]", fmt::join(values, ", "));
  }

  // What the query gives for a column, or nothing.
  std::string Selection(size_t position) const {
    if (position >= fields_.size()) {
      // A constant is left to the reader, like that of a CSV file.
      const std::string& name = columns_.names[position];
      const bool from_folder =
          std::ranges::count(files_.front().partitions, name, &Partitions::value_type::first) > 0;
      return from_folder ? FolderValues(name) : "";
    }
    const Field& field = fields_[position];
    if (IsRead(position) || (schema_.keeps_other_columns && !field.is_nested))
      return field.expression;
    // Of any other text, the reader needs only what may mark a row of totals.
    const bool is_text =
        field.is_one_value && !field.is_nested && field.type.starts_with("BYTE_ARRAY");
    if (!is_text || options_.total_rows == TotalRows::kKeep) return "";
    return fmt::format("CASE WHEN regexp_matches(CAST({0} AS STRING), {1}) THEN {0} END",
                       field.expression, SqlString(kTotalLabelPattern));
  }

  std::string Query() const {
    std::vector<std::string> selected;
    for (size_t position = 0; position < columns_.names.size(); ++position) {
      const std::string value = Selection(position);
      if (!value.empty()) selected.push_back(value + " AS " + SqlName(columns_.names[position]));
    }
    // A row whose only values are in the columns left out must not pass for an empty one.
    if (!schema_.keeps_other_columns) selected.emplace_back("1 AS adrank_row");
    return fmt::format(
        "SELECT {} FROM read_parquet({}, binary_as_string = true, hive_partitioning = false) AS "
        "file",
        fmt::join(selected, ", "), PathList(files_));
  }

  std::span<const LogFile> files_;
  const Fields& fields_;
  const Schema& schema_;
  const LogOptions& options_;
  Columns columns_;
};

}  // namespace

absl::StatusOr<std::vector<ParquetTable>> PlanParquet(std::span<const LogFile> files,
                                                      const Schema& schema,
                                                      const LogOptions& options) {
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
    absl::StatusOr<ParquetTable> table = TablePlanner(alike, fields, schema, options).Plan();
    ADRANK_RETURN_IF_ERROR(At(NameOf(alike), table.status()));
    tables.push_back(*std::move(table));
    files = files.subspan(alike.size());
  }
  return tables;
}

}  // namespace adrank
