#include "models/stats/mixture.h"

#include <hwy/highway.h>

#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "core/model/dwell_mixture.h"
#include "models/logs/log_reader.h"
#include "models/stats/inference.h"
#include "models/stats/normal_cdf.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

// Bins so fine, and a range so wide, that the likelihood is that of the points themselves.
Histogram FineHistogram(const std::vector<double>& values) {
  constexpr double kWidth = 0.002;
  std::map<int64_t, double> bins;
  for (const double value : values) ++bins[static_cast<int64_t>(std::floor(value / kWidth))];
  Histogram histogram = {{-40}, {}, kWidth / 2};
  for (const auto& [bin, count] : bins) {
    if (!bins.contains(bin - 1)) {
      histogram.counts.push_back(0);
      histogram.edges.push_back(static_cast<double>(bin) * kWidth);
    }
    histogram.counts.push_back(count);
    histogram.edges.push_back(static_cast<double>(bin + 1) * kWidth);
  }
  histogram.counts.push_back(0);
  histogram.edges.push_back(40);
  return histogram;
}

double PointLikelihood(const Mixture& mixture, const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) {
    double density = 0;
    for (const Component& part : mixture.components())
      density += std::exp(
          ComponentDensity(mixture.family, part.weight, part.location, part.scale).LogAt(value));
    sum += std::log(density);
  }
  return sum;
}

TEST(NormalCdf, MatchesErfcOnEverySimdTarget) {
  std::vector<double> x(4000);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i) / 100 - 20;
  std::vector<double> cdf(x.size()), by_mean(x.size()), by_log_sigma(x.size());
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    NormalCdf(x.data(), x.size(), 1, 0.7, cdf.data(), by_mean.data(), by_log_sigma.data());
    for (size_t i = 0; i < x.size(); ++i)
      ASSERT_NEAR(cdf[i], NormalTail((1 - x[i]) / 0.7), 1e-14) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

class Families : public testing::TestWithParam<v1::DwellFamily> {
 protected:
  static std::array<double, 3> At(const Component& component, double x) {
    std::array<std::array<double, kSimdDoubles>, 3> out = {};
    EvaluateCdf(GetParam(), component, std::vector(kSimdDoubles, x), out[0].data(), out[1].data(),
                out[2].data());
    return {out[0][0], out[1][0], out[2][0]};
  }
};

TEST_P(Families, DerivativesAndDensityMatchFiniteDifferences) {
  constexpr double kStep = 1e-5;
  for (const double scale : {0.2, 0.7, 2.0}) {
    const Component part = {1, 0.5, scale};
    for (const double x : {-3.0, 0.0, 0.4, 0.9, 2.5}) {
      const double by_location =
          (At({1, 0.5 + kStep, scale}, x)[0] - At({1, 0.5 - kStep, scale}, x)[0]) / (2 * kStep);
      EXPECT_NEAR(At(part, x)[1], by_location, 1e-7);
      EXPECT_NEAR(At(part, x)[2],
                  (At({1, 0.5, scale * std::exp(kStep)}, x)[0] -
                   At({1, 0.5, scale * std::exp(-kStep)}, x)[0]) /
                      (2 * kStep),
                  1e-7);
      EXPECT_NEAR(std::exp(ComponentDensity(GetParam(), 1, 0.5, scale).LogAt(x)), -by_location,
                  1e-7);
      const double shape = 1 / (scale * scale);
      EXPECT_TRUE(GetParam() != v1::GAMMA ||
                  std::abs(At(part, x)[0] -
                           boost::math::gamma_p(shape, shape * std::exp(x - 0.5))) < 1e-12);
    }
    EXPECT_NEAR(At(part, MedianOf(GetParam(), part))[0], 0.5, 1e-9);
  }
}

TEST_P(Families, EmRecoversAMixtureFromItsExpectedCountsInATruncatedRange) {
  const std::array<Component, 3> planted = {{{0.2, 0.6, 0.3}, {0.4, 2.5, 0.5}, {0.4, 4.8, 0.7}}};
  Histogram histogram = {{0}, {}};
  for (int bin = 1; bin <= 60; ++bin) {
    histogram.edges.push_back(bin / 10.0);
    histogram.counts.push_back(0);
    for (const Component& part : planted)
      histogram.counts.back() +=
          1e6 * part.weight * (At(part, bin / 10.0)[0] - At(part, (bin - 1) / 10.0)[0]);
  }
  const Mixture fit =
      ChooseMixture(FitMixtures(histogram, GetParam()), Criterion::kBic, histogram.total());
  ASSERT_EQ(fit.size, 3);
  for (size_t k = 0; k < 3; ++k) {
    EXPECT_NEAR(fit.parts[k].weight, planted[k].weight, 0.002);
    EXPECT_NEAR(fit.parts[k].location, planted[k].location, 0.005);
    EXPECT_NEAR(fit.parts[k].scale, planted[k].scale, 0.005);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Families, testing::Values(v1::LOG_NORMAL, v1::GAMMA, v1::WEIBULL));

TEST(Mixture, FindsMclustsBestFitsToOurOwnSamples) {
  const std::string folder = ADRANK_SOURCE_DIR "/tests/data/mclust/";
  auto samples = ReadPlainCsv(folder + "samples.csv");
  auto fits = ReadPlainCsv(folder + "fits.csv");
  ASSERT_EQ(fits.size(), 12);
  for (auto& theirs : fits) {
    SCOPED_TRACE(theirs["sample"] + " with " + theirs["k"]);
    std::vector<double> values;
    values.reserve(samples.size());
    for (auto& row : samples) values.push_back(std::stod(row[theirs["sample"]]));
    Histogram histogram = FineHistogram(values);
    histogram.min_scale = 0.2;
    const Mixture fit = FitMixtures(histogram, v1::LOG_NORMAL, true)[std::stoi(theirs["k"]) - 1];
    EXPECT_NEAR(PointLikelihood(fit, values), std::stod(theirs["loglik"]), 0.02);
    EXPECT_NEAR(fit.parts[0].weight, std::stod(theirs["first_weight"]), 0.01);
    EXPECT_NEAR(fit.parts[0].location, std::stod(theirs["first_mean"]), 0.02);
    EXPECT_NEAR(fit.parts[0].scale, std::stod(theirs["first_sigma"]), 0.02);
  }
}

TEST(Mixture, ReachesTheBestKnownOptimaOfTheClassicDataSets) {
  ADRANK_NEEDS_DATA();
  for (auto& row : ReadPlainCsv(DataPath("reference/mixtures.csv"))) {
    // To the size of ln(dwell). The waiting times are whole minutes, on which a spike has no bound.
    const double unit = row["data"] == "acidity" ? 1 : row["data"] == "galaxies" ? 4 : 12;
    std::vector<double> values;
    for (auto& point : ReadPlainCsv(DataPath("reference/" + row["data"] + ".csv")))
      values.push_back(std::stod(point["x"]) / unit);
    Histogram histogram = FineHistogram(values);
    histogram.min_scale = 0.1;
    const Mixture fit = FitMixtures(histogram, v1::LOG_NORMAL, true)[std::stoi(row["k"]) - 1];
    EXPECT_GT(PointLikelihood(fit, values) - std::stod(row["n"]) * std::log(unit),
              std::stod(row["loglik"]) - 0.05)
        << row["data"] << row["k"];
  }
}

TEST(Mixture, IsAsLikelyAsMclustsOnKuaiRand) {
  ADRANK_NEEDS_DATA();
  Schema schema;
  const int ad = schema.Require("ad_id");
  const int dwell = schema.Require("dwell_ms");
  using Play = std::pair<std::string, double>;
  std::map<std::string, std::vector<double>> plays;
  ValueOf(ReadLog(ValueOf(ListLogFiles(std::vector{DataPath("kuairand/clicks.csv.gz")})), schema,
                  {},
                  InOrder<Play>([&](Row& row) { return Play(row.Id(ad), row.Count(dwell)); },
                                [&](std::span<Play> rows) {
                                  for (const auto& [id, ms] : rows) {
                                    if (ms <= 600'000) plays[id].push_back(std::log(ms / 1000));
                                  }
                                  return absl::OkStatus();
                                })));
  double items = 0;
  double matched = 0;
  for (auto& row : ReadPlainCsv(DataPath("kuairand/mclust_fits.csv"))) {
    const std::vector<double>& values = plays[row["ad_id"]];
    ++items;
    matched += std::ranges::all_of(FitMixtures(FineHistogram(values), v1::LOG_NORMAL),
                                   [&](const Mixture& fit) {
                                     const std::string& theirs =
                                         row[fmt::format("loglik{}", fit.size)];
                                     return theirs == "NA" ||
                                            PointLikelihood(fit, values) >= std::stod(theirs) - 0.5;
                                   })
                   ? 1
                   : 0;
  }
  EXPECT_GE(matched / items, 0.95);
}

TEST(Proportion, MatchesPublishedAgrestiCoullIntervals) {
  ADRANK_NEEDS_DATA();
  for (auto& row : ReadPlainCsv(DataPath("reference/agresti_coull.csv"))) {
    const Estimate interval =
        Proportion(std::stod(row["x"]), std::stod(row["n"]), IntervalMethod::kAgrestiCoull);
    EXPECT_NEAR(interval.lower, std::stod(row["lower"]), 1e-5);
    EXPECT_NEAR(interval.upper, std::stod(row["upper"]), 1e-5);
  }
}

TEST(Inference, AgreesWithHandArithmeticAndTables) {
  EXPECT_NEAR(Proportion(80, 100, IntervalMethod::kNormal).upper, 0.8 + 1.96 * 0.04, 1e-12);
  EXPECT_EQ(Proportion(80, 100, IntervalMethod::kMle).upper, 0.8);
  EXPECT_EQ(Proportion(5, 5, IntervalMethod::kAgrestiCoull).upper, 1);
  EXPECT_EQ(Quantile({4, 1, 3, 2}, 0.5), 2.5);
  EXPECT_NEAR(ChiSquaredTail(7.815, 3), 0.05, 1e-4);
  EXPECT_NEAR(StudentTail(2.228, 10), 0.025, 1e-4);
  EXPECT_NEAR(RankCorrelation({1, 2, 2, 9}, {1, 2, 3, 4}), 4.5 / std::sqrt(4.5 * 5), 1e-12);
}

}  // namespace
}  // namespace adrank
