#include "models/abtest/abtest.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/base/text.h"

namespace adrank {
namespace {

constexpr size_t kMaxBuckets = 1000;

struct AbColumns {
  Schema schema = {.what = "A/B log"};
  int bucket = schema.Require("bucket");
  int impressions = schema.Add("impressions");
  int clicks = schema.Add("clicks");
  int clicked = schema.Add("clicked");
  int hides = schema.Add("hides");
  int hidden = schema.Add("hidden");
  int revenue = schema.Add("revenue_micros");
  int date = schema.Add("date");
};

// Sums over the rows that have one metric: y is its count or revenue, and n the impressions.
struct Sums {
  void Add(long double row_y, long double row_n) {
    rows += 1;
    y += row_y;
    n += row_n;
    yy += row_y * row_y;
    yn += row_y * row_n;
    nn += row_n * row_n;
  }
  double ratio() const { return static_cast<double>(y / n); }
  double ratio_variance() const {
    const long double r = y / n;
    return static_cast<double>(std::max(0.0L, yy - 2 * r * yn + r * r * nn) / (n * n)) * rows /
           (rows - 1);
  }

  double rows = 0;
  long double y = 0, n = 0, yy = 0, yn = 0, nn = 0;
};

enum Metric : uint8_t { kCtr, kHideRate, kCpm, kMetricCount };

struct AbRow {
  std::string bucket;
  double impressions;
  std::array<std::optional<double>, kMetricCount> values;
};

AbRow ParseRow(const AbColumns& columns, Row& row) {
  row.ApplyWindow(columns.date);
  AbRow values = {
      std::string(row.Id(columns.bucket)),
      row.Has(columns.impressions) ? static_cast<double>(row.Count(columns.impressions)) : 1,
      {}};
  for (const auto& [metric, count, flag] : {std::tuple(kCtr, columns.clicks, columns.clicked),
                                            {kHideRate, columns.hides, columns.hidden}}) {
    if (row.Has(count)) {
      values.values[metric] = row.Count(count);
      if (values.values[metric] > values.impressions)
        row.Fail(count, "is above the row's impressions, which are 1 without that column");
    } else if (row.Has(flag)) {
      values.values[metric] = row.Flag(flag) ? 1 : 0;
      if (values.impressions != 1)
        row.Fail(flag,
                 "is for rows of one impression; call a count " + columns.schema.columns[count]);
    }
  }
  // An impression without a click has no revenue, and a join leaves that empty.
  if (row.Has(columns.revenue)) values.values[kCpm] = row.Number(columns.revenue, true).value_or(0);
  if (values.values[kCpm].value_or(0) < 0) row.Fail(columns.revenue, "is negative");
  return values;
}

Comparison Compare(Metric metric, const Sums& control, const Sums& test, bool one_tailed) {
  const double a = control.ratio();
  const double b = test.ratio();
  const auto a_trials = static_cast<double>(control.n);
  const auto b_trials = static_cast<double>(test.n);
  double a_variance = a * (1 - a) / a_trials;
  double b_variance = b * (1 - b) / b_trials;
  const auto pooled = static_cast<double>((control.y + test.y) / (control.n + test.n));
  double error = std::sqrt(pooled * (1 - pooled) * (1 / a_trials + 1 / b_trials));
  double degrees = 0;  // Normal.
  if (metric == kCpm) {
    a_variance = control.ratio_variance();
    b_variance = test.ratio_variance();
    error = std::sqrt(a_variance + b_variance);
    degrees = std::pow(error, 4) / (a_variance * a_variance / (control.rows - 1) +
                                    b_variance * b_variance / (test.rows - 1));
  }
  const double gain = (metric == kHideRate ? a - b : b - a) / error;
  const double spread =
      std::exp(CriticalT(degrees) * std::sqrt(a_variance / (a * a) + b_variance / (b * b)));
  const double unit = metric == kCpm ? 1000 / 1e6 : 1;
  return {"",
          std::array{"CTR", "hide rate", "CPM"}[metric],
          a * unit,
          b * unit,
          {b / a - 1, b / a / spread - 1, b / a * spread - 1},
          one_tailed ? StudentTail(gain, degrees) : 2 * StudentTail(std::abs(gain), degrees)};
}

}  // namespace

absl::StatusOr<AbTest> RunAbTest(const AbTestOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(options.paths));
  const AbColumns columns;
  std::map<std::string, std::array<Sums, kMetricCount>> buckets;
  const auto add = [&](std::span<AbRow> rows) {
    for (const AbRow& row : rows) {
      std::array<Sums, kMetricCount>& sums = buckets[row.bucket];
      for (size_t metric = 0; metric < kMetricCount; ++metric) {
        if (row.values[metric]) sums[metric].Add(*row.values[metric], row.impressions);
      }
    }
    return buckets.size() <= kMaxBuckets
               ? absl::OkStatus()
               : Invalid("there are more than {} buckets, which is the limit", kMaxBuckets);
  };
  AbTest test;
  ADRANK_ASSIGN_OR_RETURN(
      test.rows, ReadLog(files, columns.schema, options.logs,
                         InOrder<AbRow>(std::bind_front(ParseRow, std::cref(columns)), add)));
  ADRANK_RETURN_IF_ERROR(options.logs.columns.CheckAllFound());

  std::vector<std::string> controls;
  std::vector<std::string> names;
  for (const auto& [name, sums] : buckets) {
    const std::string normal = NormalColumnName(name);
    if (normal == "control" || normal == "baseline" || normal == "a") controls.push_back(name);
    names.push_back(Quoted(name));
  }
  test.control =
      options.control.empty() && controls.size() == 1 ? controls.front() : options.control;
  if (!buckets.contains(test.control) || buckets.size() < 2) {
    return Invalid(
        "the log needs two buckets or more, and --control must name one of them; found {}",
        fmt::join(names, ", "));
  }
  for (const auto& [name, sums] : buckets) {
    for (const Metric metric : {kCtr, kHideRate, kCpm}) {
      const Sums& control = buckets[test.control][metric];
      if (name == test.control || control.n == 0 || sums[metric].n == 0) continue;
      test.comparisons.emplace_back(Compare(metric, control, sums[metric], options.one_tailed))
          .bucket = name;
    }
  }
  if (test.comparisons.empty())
    return Invalid(
        "there is nothing to compare: the log needs impressions, and clicks, hides or "
        "revenue_micros");
  return test;
}

}  // namespace adrank
