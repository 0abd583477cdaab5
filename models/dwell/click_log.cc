#include "models/dwell/click_log.h"

#include "core/model/limits.h"
#include "models/dwell/dwell_bins.h"
#include "models/logs/click_reader.h"

namespace adrank {
namespace {

const ClickColumns& FitColumns();

// Long dwell becomes the lower edge of its bin, and negative dwell -1. All else, faults included,
// stays as it is, and so does the dwell of a row that is not summed.
void KeyByDwell(const DwellColumn& dwell, const std::string& is_summed, GroupQuery& query) {
  const bool in_seconds = !query.Has(dwell.milliseconds());
  const int column = in_seconds ? dwell.seconds() : dwell.milliseconds();
  const int unit_ms = in_seconds ? 1000 : 1;
  // By way of its text, a 32-bit 12.3 stays 12.3.
  if (in_seconds) query.Replace(column, query.Text(column));
  const std::string number = query.Let("dwell", query.Number(column));
  const std::string milliseconds = query.Let(
      "ms",
      fmt::format("CASE WHEN abs({0}) <= 1e12 THEN floor({0} * {1} + 1e-6) END", number, unit_ms));
  std::string sql = fmt::format(
      "CASE WHEN {0} IS NULL OR NOT {4} THEN {1}\n       WHEN {2} < 0 THEN '-1'\n       WHEN {0} < "
      "{3} THEN {1}",
      milliseconds, query.Text(column), number, kExactBelowMs, is_summed);
  for (auto edge = DwellEdgesMs().rbegin(); *edge >= kExactBelowMs; ++edge) {
    sql += fmt::format("\n       WHEN {} >= {} THEN '{}'", milliseconds, *edge,
                       (*edge + 999) / 1000 * 1000 / unit_ms);
  }
  query.Key(sql + " END", FitColumns().schema.columns[column]);
}

absl::Status CountClicks(GroupQuery& query) {
  const ClickColumns& columns = FitColumns();
  std::string summed = "true";
  if (query.Has(columns.click_id)) {
    MergeRepeatedClicks(columns, query);
    summed = query.Text(columns.click_id) + " IS NULL";
  }
  for (const int column :
       {columns.click_id, columns.app, columns.ad, columns.segment, columns.converted}) {
    query.Key(column);
  }
  query.DayKey(columns.date);

  const bool counted = query.Has(columns.clicks);
  const bool priced = query.Has(columns.cpc);
  if (counted) summed += " AND " + query.IsWhole(columns.clicks, kMaxCount);
  if (priced) {
    const std::string no_price = fmt::format("({} IS NULL OR coalesce(isnan({}), false))",
                                             query.Text(columns.cpc), query.Number(columns.cpc));
    summed += fmt::format(" AND ({} OR {})", no_price, query.IsWhole(columns.cpc, kMaxMoneyMicros));
    query.HiddenKey(no_price);
  }
  KeyByDwell(columns.dwell, query.SumOnlyIf(summed), query);
  const std::string clicks = counted ? query.Number(columns.clicks) : "1";
  query.Sum("clicks", clicks, counted ? query.Text(columns.clicks) : "'1'");
  if (priced) {
    query.Mean("cpc_micros",
               fmt::format("CASE WHEN NOT isnan({0}) THEN {0} END", query.Number(columns.cpc)),
               clicks, query.Text(columns.cpc));
  }
  return absl::OkStatus();
}

const ClickColumns& FitColumns() {
  static const ClickColumns declared = [] {
    ClickColumns columns(ClickColumns::Use::kFit);
    columns.schema.AllowCounting(CountClicks);
    return columns;
  }();
  return declared;
}

class CountSink final : public ClickSink {
 public:
  explicit CountSink(ClickCounter& counter) : batch_(counter) {}

  void Add(const Row& /*row*/, const LoggedClick& click) override {
    batch_.Add({click.app_id, click.ad_id, click.dwell_ms, click.clicks, click.segment, click.date,
                click.converted, click.cpc_micros});
  }
  void Flush() override { batch_.Flush(); }

 private:
  ClickCounter::Batch batch_;
};

}  // namespace

Schema ClickSchema() { return FitColumns().schema; }

absl::StatusOr<ClickLog> ReadClickLog(std::span<const std::string> paths, const LogOptions& options,
                                      AdDetail ad_detail) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  ClickReader reader(files, FitColumns(), options);
  std::optional<ClickCounter> counter;
  ClickLog log;
  do {
    counter.emplace(ad_detail);
    ADRANK_ASSIGN_OR_RETURN(log.rows,
                            reader.Read([&] { return std::make_unique<CountSink>(*counter); }));
  } while (reader.must_read_again());
  ADRANK_ASSIGN_OR_RETURN(log.counts, counter->Finish());
  return log;
}

}  // namespace adrank
