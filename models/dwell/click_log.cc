#include "models/dwell/click_log.h"

#include "core/model/limits.h"
#include "models/dwell/dwell_bins.h"
#include "models/logs/dwell_column.h"

namespace adrank {
namespace {

struct ClickColumns {
  Schema schema = {.what = "click log"};
  int app = schema.Require("app_id");
  int ad = schema.Require("ad_id");
  DwellColumn dwell{schema};
  int clicks = schema.Add("clicks");
  int segment = schema.Add("segment");
  int date = schema.Add("date");
  int converted = schema.Add("converted");
  int cpc = schema.Add("cpc_micros");
};

// Long dwell becomes the lower edge of its bin. All else, faults included, stays as it is.
std::string BinnedDwell(const GroupQuery& query, const std::string& column, int unit_ms) {
  const std::string milliseconds =
      fmt::format("floor({} * {} + 1e-6)", query.Number(column), unit_ms);
  std::string sql = fmt::format("CASE WHEN isnan({0}) OR {0} > 1e12 THEN {1}", query.Number(column),
                                query.Text(column));
  for (auto edge = DwellEdgesMs().rbegin(); *edge >= kExactBelowMs; ++edge) {
    sql += fmt::format("\n       WHEN {} >= {} THEN '{}'", milliseconds, *edge,
                       (*edge + 999) / 1000 * 1000 / unit_ms);
  }
  return sql + fmt::format("\n       ELSE {} END", query.Text(column));
}

std::string ReduceClicks(SqlEngine engine, const std::string& table,
                         std::span<const std::string> names) {
  const ClickColumns columns;
  GroupQuery query(engine, table);
  for (const int column : {columns.app, columns.ad, columns.segment, columns.converted}) {
    if (!names[column].empty())
      query.Key(query.Text(names[column]), columns.schema.columns[column]);
  }
  if (!names[columns.date].empty()) query.Key(query.Day(names[columns.date]), "date");
  if (const std::string& name = names[columns.dwell.milliseconds()]; !name.empty()) {
    query.Key(BinnedDwell(query, name, 1), "dwell_ms");
  } else {
    query.Key(BinnedDwell(query, names[columns.dwell.seconds()], 1000), "dwell_s");
  }
  std::string weight = "1";
  if (const std::string& name = names[columns.clicks]; !name.empty()) {
    weight = fmt::format("CASE WHEN {} THEN {} END", query.IsCount(name), query.Number(name));
    query.HiddenKey(query.IsCount(name));
  }
  query.Aggregate(fmt::format("CAST(sum({}) AS BIGINT)", weight), "clicks");
  if (const std::string& name = names[columns.cpc]; !name.empty()) {
    query.Aggregate(fmt::format("CAST(round(avg({})) AS BIGINT)", query.Number(name)),
                    "cpc_micros");
  }
  return query.ToString();
}

class ClickSink final : public RowSink {
 public:
  ClickSink(const ClickColumns& columns, const Layout& layout, ClickCounter& counter,
            DwellUnitCheck& units)
      : columns_(columns), layout_(layout), batch_(counter), units_(units) {}

  void Add(Row& row) override {
    ClickRow click;
    click.date = row.DateInWindow(columns_.date);
    click.app_id = row.Id(columns_.app);
    click.ad_id = row.Id(columns_.ad);
    click.dwell_ms = columns_.dwell.Read(row);
    click.segment = row.OptionalId(columns_.segment);
    if (row.Has(columns_.clicks)) click.clicks = row.Count(columns_.clicks);
    if (!row.Text(columns_.converted).empty()) click.converted = row.Flag(columns_.converted);
    if (!row.Text(columns_.cpc).empty())
      click.cpc_micros = row.Whole(columns_.cpc, kMaxMoneyMicros);
    if (!row.ok()) return;
    columns_.dwell.Note(row, click.dwell_ms, click.clicks, sizes_);
    batch_.Add(click);
  }

  void Flush() override { batch_.Flush(); }

  absl::Status Commit() override {
    units_.Add(layout_.file_name, sizes_);
    return absl::OkStatus();
  }

 private:
  const ClickColumns& columns_;
  const Layout& layout_;
  ClickCounter::Batch batch_;
  DwellUnitCheck& units_;
  DwellSizes sizes_;
};

}  // namespace

Schema ClickSchema(SqlEngine engine) {
  Schema schema = ClickColumns().schema;
  schema.reduce = std::bind_front(ReduceClicks, engine);
  return schema;
}

absl::StatusOr<ClickLog> ReadClickLog(std::span<const std::string> paths, const LogOptions& options,
                                      bool exact_by_ad) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  const ClickColumns columns;
  ClickCounter counter(exact_by_ad);
  DwellUnitCheck units;
  ClickLog log;
  ADRANK_ASSIGN_OR_RETURN(log.rows,
                          ReadLog(files, ClickSchema(), options, [&](const Layout& layout) {
                            return std::make_unique<ClickSink>(columns, layout, counter, units);
                          }));
  ADRANK_RETURN_IF_ERROR(units.Check(options));
  ADRANK_ASSIGN_OR_RETURN(log.counts, counter.Finish());
  return log;
}

}  // namespace adrank
