// MergeRepeatedClicks, which repeated_clicks.h declares beside the rule that it follows.
#include <fmt/format.h>

#include "models/logs/repeated_clicks.h"

namespace adrank {
namespace {

// Writes window functions over the rows of one click.
class ClickWindow {
 public:
  ClickWindow(GroupQuery& query, const std::string& id) : query_(query) {
    // The reader takes 42.0 for 42. A row without an id is a click by itself.
    const std::string click = query.Let(
        "click",
        fmt::format("coalesce(nullif(CASE WHEN trim({0}) LIKE '%.0' THEN substr(trim({0}), "
                    "1, length(trim({0})) - 2)\n       ELSE trim({0}) END, ''), "
                    "CAST(uuid() AS STRING))",
                    id));
    partition_ = "PARTITION BY " + click;
  }

  std::string Over(std::string_view function, const std::string& value) const {
    return fmt::format("{}({}) OVER ({})", function, value, partition_);
  }
  std::string RowNumber() const {
    return fmt::format("row_number() OVER ({} ORDER BY 1)", partition_);
  }

  // Whether the rows that have a value all have the same.
  std::string AllEqual(const std::string& value) const {
    return fmt::format("coalesce({} = {}, true)", Over("min", value), Over("max", value));
  }
  // Whether they all have the same text in a column, or all have none.
  std::string SameText(int column) const {
    return AllEqual(fmt::format("coalesce({}, '')", query_.Text(column)));
  }
  // Whether `known` makes sense of the column in every row that has a value.
  std::string AllKnown(int column, const std::string& known) const {
    return Over("bool_and",
                fmt::format("{} IS NULL OR ({}) IS NOT NULL", query_.Text(column), known));
  }

 private:
  const GroupQuery& query_;
  std::string partition_;
};

}  // namespace

void MergeRepeatedClicks(const ClickColumns& columns, GroupQuery& query) {
  const std::string id = query.Text(columns.click_id);
  const ClickWindow window(query, id);
  // The rows of a short id may have none at all, as with NULL or NA, and 1.2E+15 is a rounded one.
  const std::string is_id =
      fmt::format("coalesce(length(trim({0})) > 4 AND {0} NOT LIKE '%+__', false)", id);
  std::vector<std::string> agreements = {is_id};
  for (const int column :
       {columns.click_id, columns.app, columns.ad, columns.segment, columns.cpc, columns.clicks}) {
    if (query.Has(column)) agreements.push_back(window.SameText(column));
  }

  // By column, the value of the click that its rows make together.
  std::vector<std::pair<int, std::string>> merged;
  const int dwell = query.Has(columns.dwell.milliseconds()) ? columns.dwell.milliseconds()
                                                            : columns.dwell.seconds();
  const auto dwell_if = [&](std::string_view range) {
    return fmt::format("CASE WHEN {} BETWEEN {} THEN {} END", query.Number(dwell), range,
                       query.Text(dwell));
  };
  const std::string measured = dwell_if("0 AND 1e12");
  const std::string any_sign = dwell_if("-1e12 AND 1e12");
  agreements.push_back(window.AllEqual(measured));
  agreements.push_back(window.AllKnown(dwell, any_sign));
  merged.emplace_back(dwell, fmt::format("coalesce({}, {})", window.Over("max", measured),
                                         window.Over("max", any_sign)));
  if (query.Has(columns.converted)) {
    const std::string flag = query.Flag(columns.converted);
    agreements.push_back(window.AllKnown(columns.converted, flag));
    merged.emplace_back(columns.converted, window.Over("max", flag));
  }
  if (query.Has(columns.date)) {
    const std::string day = query.Let("day", query.IsoDay(columns.date));
    agreements.push_back(fmt::format("({} OR {})", window.AllKnown(columns.date, day),
                                     window.SameText(columns.date)));
    merged.emplace_back(columns.date, fmt::format("coalesce({}, {})", window.Over("min", day),
                                                  query.Text(columns.date)));
  }

  const std::string agree =
      query.Let("agree", fmt::format("{}", fmt::join(agreements, "\n       AND ")));
  const std::string rows = query.Let("rows", window.Over("count", "*"));
  const std::string number = query.Let("number", window.RowNumber());
  for (auto& [column, value] : merged) {
    value = query.Let("all_" + columns.schema.columns[column], value);
  }
  for (const auto& [column, value] : merged) {
    query.Replace(column, query.Let("one_" + columns.schema.columns[column],
                                    fmt::format("CASE WHEN {} THEN CAST({} AS STRING) ELSE {} END",
                                                agree, value, query.Text(column))));
  }
  query.KeepOnly(fmt::format("{} = 1 OR NOT {}", number, agree));
  query.Replace(columns.schema.merged_rows,
                fmt::format("CASE WHEN {} THEN {} - 1 ELSE 0 END", agree, rows));
  query.Replace(
      columns.click_id,
      query.Let("unsettled_id",
                fmt::format("CASE WHEN NOT {0} AND ({1} > 1 OR {2} LIKE '%+__') THEN {2} END",
                            agree, rows, id)));
}

}  // namespace adrank
