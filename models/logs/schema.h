// The columns that a command wants of a log.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

class GroupQuery;

// In place of the position of a column that is not there.
inline constexpr int kAbsent = -1;

// Rows are indexed by position in `columns`.
//
//   Schema schema = {.what = "ad table"};
//   const int ad = schema.Require("ad_id");
//   const int date = schema.Add("date");
struct Schema {
  using Reduce = std::function<absl::Status(GroupQuery& query)>;

  // Both return the new column's position.
  int Add(std::string name) {
    columns.push_back(std::move(name));
    return static_cast<int>(columns.size()) - 1;
  }
  int Require(std::string name) { return required.emplace_back(1, Add(std::move(name))).front(); }

  // Lets a SQL engine count the log first. `how` writes the query, or says why the table's columns
  // allow none. The result's rows say how many rows of the table each stands for.
  void AllowCounting(Reduce how) {
    reduce = std::move(how);
    source_rows = Add("source_rows");
    merged_rows = Add("merged_rows");
  }

  std::string what;  // Such as "click log".
  std::vector<std::string> columns = {};
  // A file must have one column of each list. Only one is read: the mapped one, else the first.
  std::vector<std::vector<int>> required = {};
  // A required column that is a key here is optional in a file that has the value's column.
  std::map<int, int> waived_by = {};
  // The columns that name a row's event, such as click_id. Such a row is no total of other rows,
  // and a log that has one of them may be read twice, in order to merge the rows of one event.
  std::vector<int> event_ids = {};
  // Whether the command passes the other columns on. If not, those of Parquet are not even read.
  bool keeps_other_columns = false;
  Reduce reduce = {};
  int source_rows = kAbsent;
  int merged_rows = kAbsent;
};

}  // namespace adrank
