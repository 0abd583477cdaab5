#include "models/abtest/abtest.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/text.h"
#include "models/abtest/ab_log.h"
#include "models/logs/log_summary.h"
#include "models/logs/warn.h"

namespace adrank {
namespace {

using Result = v1::AbTestResult;

// Fewer rows say too little of how rows vary, and are taken as totals.
constexpr int64_t kMinRowsAsUnits = 5;
// The usual level for a sample ratio mismatch. Every test is checked, so alarms must be rare.
constexpr double kSplitAlarmP = 0.001;
// Impressions come in clumps by user, which the chi-squared test ignores. So a bucket's impressions
// must also be off by this share of them.
constexpr double kImpressionSplitTolerance = 0.02;

std::string BucketNames(const AbLog& log) {
  std::vector<std::string> names;
  names.reserve(log.buckets.size());
  for (const auto& [name, bucket] : log.buckets) names.push_back(Quoted(name));
  return fmt::format("{}", fmt::join(names, ", "));
}

absl::StatusOr<std::string> FindControl(const AbLog& log, const std::string& given) {
  std::vector<std::string> usual;
  for (const auto& [name, bucket] : log.buckets) {
    const std::string normal = NormalColumnName(name);
    if (normal == "control" || normal == "baseline" || normal == "a") usual.push_back(name);
  }
  std::string control = given.empty() && usual.size() == 1 ? usual.front() : given;
  if (log.buckets.contains(control) && log.buckets.size() >= 2) return control;
  return Invalid("the log needs two buckets or more, and --control must name one of them; found {}",
                 BucketNames(log));
}

absl::StatusOr<Result::Unit> ChooseUnit(const AbLog& log, Result::Unit wanted) {
  if (wanted == Result::USER && log.users == 0)
    return Invalid("--unit user needs a column user_id");
  if (wanted != Result::UNIT_UNSPECIFIED) return wanted;
  if (log.users > 0) return Result::USER;
  const bool enough = std::ranges::all_of(
      log.buckets, [](const auto& bucket) { return bucket.second.rows >= kMinRowsAsUnits; });
  return log.has_sums && enough ? Result::ROW : Result::IMPRESSION;
}

// Compares the buckets' sizes with the split that was meant.
absl::Status CheckSplit(const AbLog& log, std::map<std::string, double> split, Result& result) {
  if (split.empty()) {
    for (const auto& [name, bucket] : log.buckets) split[name] = 1;
  }
  if (!std::ranges::equal(split, log.buckets, [](auto& a, auto& b) { return a.first == b.first; }))
    return Invalid("--split must give a share for each of the log's buckets: {}", BucketNames(log));

  // As many rows in each bucket are days or apps, and were not dealt at random.
  const int64_t first_rows = log.buckets.begin()->second.rows;
  const bool by_impressions =
      result.unit() == Result::IMPRESSION ||
      (result.unit() == Result::ROW && std::ranges::all_of(log.buckets, [&](const auto& bucket) {
         return bucket.second.rows == first_rows;
       }));
  const auto size_of = [&](const Result::Bucket& bucket) {
    return static_cast<double>(by_impressions ? bucket.impressions() : bucket.units());
  };
  double total = 0;
  double shares = 0;
  for (const Result::Bucket& bucket : result.buckets()) {
    total += size_of(bucket);
    shares += split[bucket.bucket()];
  }
  const auto expected_of = [&](const Result::Bucket& bucket) {
    return total * split[bucket.bucket()] / shares;
  };
  const auto surprise = [&](const Result::Bucket& bucket) {
    return std::pow(size_of(bucket) - expected_of(bucket), 2) / expected_of(bucket);
  };
  double statistic = 0;
  for (const Result::Bucket& bucket : result.buckets()) statistic += surprise(bucket);
  result.set_split_p(ChiSquaredTail(statistic, result.buckets_size() - 1));

  const Result::Bucket& worst = *std::ranges::max_element(result.buckets(), {}, surprise);
  const double off = std::abs(size_of(worst) / expected_of(worst) - 1);
  if (result.split_p() < kSplitAlarmP && (!by_impressions || off > kImpressionSplitTolerance)) {
    Warn(*result.mutable_warnings(), v1::Warning::SPLIT_UNEVEN, worst.bucket(),
         size_of(worst) / total, expected_of(worst) / total);
  }
  return absl::OkStatus();
}

// The variance of a rate if each of `trials` is independent.
double BinomialVariance(double rate, double trials) { return rate * (1 - rate) / trials; }

void Compare(const RatioSums& control, const RatioSums& test, const Result& result,
             Result::Comparison& comparison) {
  const bool is_rate = comparison.metric() != Result::CPM;
  const bool binomial = is_rate && result.unit() == Result::IMPRESSION;
  const auto sampled = [&](const RatioSums& sums) {
    Sampled ratio = sums.Ratio();
    // A few units can agree by chance, but they cannot really vary less than impressions do.
    const double least = is_rate ? BinomialVariance(ratio.value, sums.whole()) : 0;
    if (binomial || ratio.variance < least) ratio.variance = least;
    return ratio;
  };
  const Sampled a = sampled(control);
  const Sampled b = sampled(test);
  WelchTest welch(a, b);
  if (binomial) {
    const double pooled = (control.part() + test.part()) / (control.whole() + test.whole());
    welch.t = (b.value - a.value) / std::sqrt(BinomialVariance(pooled, control.whole()) +
                                              BinomialVariance(pooled, test.whole()));
    welch.degrees = 0;  // The normal.
  }
  const double gain = comparison.metric() == Result::HIDE_RATE ? -welch.t : welch.t;
  const double p = result.one_tailed() ? StudentTail(gain, welch.degrees)
                                       : 2 * StudentTail(std::abs(gain), welch.degrees);
  if (!std::isnan(p)) comparison.set_p(p);

  constexpr double kCpmPerMicro = 1000 / 1e6;
  comparison.set_control_value(a.value * (is_rate ? 1 : kCpmPerMicro));
  comparison.set_value(b.value * (is_rate ? 1 : kCpmPerMicro));
  if (a.value == 0) return;
  // The interval is for the log of the ratio, whose variance is the sum of the relative variances.
  const double ratio = b.value / a.value;
  const double spread =
      std::exp(CriticalT(welch.degrees) *
               std::sqrt(a.variance / (a.value * a.value) + b.variance / (b.value * b.value)));
  comparison.mutable_lift()->set_value(ratio - 1);
  if (!std::isfinite(spread)) return;
  comparison.mutable_lift()->set_lower(ratio / spread - 1);
  comparison.mutable_lift()->set_upper(ratio * spread - 1);
}

absl::Status AddComparisons(const AbLog& log, Result& result) {
  const auto sums =
      result.unit() == Result::USER ? &AbLog::Bucket::by_user : &AbLog::Bucket::by_row;
  for (const auto& [name, bucket] : log.buckets) {
    for (size_t i = 0; i < kAbMetrics; ++i) {
      const auto metric = static_cast<Result::Metric>(Result::CTR + i);
      const RatioSums& control = (log.buckets.at(result.control()).*sums)[i];
      const RatioSums& own = (bucket.*sums)[i];
      if (metric != Result::CPM && own.part() > own.whole()) {
        return Invalid("bucket {} has {} {} in {} impressions; are the two columns swapped?",
                       Quoted(name), own.part(), metric == Result::CTR ? "clicks" : "hides",
                       own.whole());
      }
      if (name == result.control() || control.whole() == 0 || own.whole() == 0) continue;
      Result::Comparison& comparison = *result.add_comparisons();
      comparison.set_bucket(name);
      comparison.set_metric(metric);
      Compare(control, own, result, comparison);
    }
  }
  if (!result.comparisons().empty()) return absl::OkStatus();
  return Invalid(
      "there is nothing to compare: the log needs impressions, and clicks, hides or "
      "revenue_micros");
}

}  // namespace

absl::StatusOr<Result> RunAbTest(const AbTestOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const AbLog log, ReadAbLog(options.paths, options.logs));
  ADRANK_RETURN_IF_ERROR(options.logs.columns.CheckAllFound());
  Result result;
  Warnings& warnings = *result.mutable_warnings();
  *result.mutable_log() = SummarizeLog(log.rows, warnings);
  ADRANK_ASSIGN_OR_RETURN(*result.mutable_control(), FindControl(log, options.control));
  ADRANK_ASSIGN_OR_RETURN(const Result::Unit unit, ChooseUnit(log, options.unit));
  result.set_unit(unit);
  result.set_one_tailed(options.one_tailed);
  for (const auto& [name, sums] : log.buckets) {
    Result::Bucket& bucket = *result.add_buckets();
    bucket.set_bucket(name);
    bucket.set_impressions(sums.impressions);
    bucket.set_units(unit == Result::USER  ? sums.users
                     : unit == Result::ROW ? sums.rows
                                           : sums.impressions);
  }
  ADRANK_RETURN_IF_ERROR(AddComparisons(log, result));
  ADRANK_RETURN_IF_ERROR(CheckSplit(log, options.split, result));
  if (unit == Result::IMPRESSION) Warn(warnings, v1::Warning::IMPRESSIONS_ASSUMED_INDEPENDENT);
  if (unit == Result::USER && log.users_in_several_buckets > 0) {
    Warn(warnings, v1::Warning::USERS_IN_SEVERAL_BUCKETS, "",
         static_cast<double>(log.users_in_several_buckets), static_cast<double>(log.users));
  }
  return result;
}

}  // namespace adrank
