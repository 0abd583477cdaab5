// The paper's estimator, --estimator votes.
#include <cmath>
#include <random>

#include "bench/simulated_clicks.h"
#include "core/base/json.h"
#include "core/model/dwell_mixture.h"
#include "models/dwell/discounts.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

SimulatedClicks WorldOf(int ads, uint64_t seed = 1, double short_median_seconds = 12) {
  return {seed, {ads, short_median_seconds, AdDetail::kMilliseconds}};
}

ClickFitOptions Votes(const VoteOptions& votes = {}, ThresholdRule rule = ThresholdRule::kCenter) {
  return {v1::ClickFitResult::VOTES, votes, rule};
}

class PlantedShare : public testing::TestWithParam<double> {};

TEST_P(PlantedShare, IsFoundWithinFivePercentInMillisecondsAndInWholeSeconds) {
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    SimulatedClicks world = WorldOf(200, seed);
    world.Add({"fine", 1800, GetParam()}, 130'000)
        .Add({"coarse", 1800, GetParam(), 0, 1, 1000}, 130'000)
        .Fit(Votes());
    const v1::App& fine = world.App("fine");
    const v1::App& coarse = world.App("coarse");
    EXPECT_NEAR(fine.threshold_ms(), 1800, 90) << seed;
    EXPECT_NEAR(coarse.threshold_ms(), 1800, 90) << seed;
    EXPECT_EQ(coarse.dwell_resolution_ms(), 1000);
    EXPECT_NEAR((1 - coarse.statistics().nacr()) / (1 - fine.statistics().nacr()), 1, 0.2) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Votes, PlantedShare, testing::Values(0.04, 0.15, 0.35));

TEST(Votes, ACleanAppHasNoThresholdEvenIfItsShortVisitsAreVeryShort) {
  for (const double short_median : {5, 8, 12}) {
    for (uint64_t seed = 1; seed <= 8; ++seed) {
      const int ads = seed % 4 < 2 ? 200 : 6;
      SimulatedClicks world = WorldOf(ads, seed, short_median);
      world.Add({"a", 0, 0, 0, 1, seed % 2 == 0 ? 1000 : 1}, 700 * ads).Fit(Votes());
      EXPECT_LT(1 - world.App("a").statistics().nacr(), 0.01)
          << short_median << " s, seed " << seed;
    }
  }
}

TEST(Votes, ASpikeOfZerosDoesNotMoveAThreshold) {
  for (const int32_t step_ms : {1, 1000}) {
    const PlantedApp app = {
        .app_id = "a", .unmeasured_share = 0.15, .step_ms = step_ms, .missing_as_zero = true};
    EXPECT_NEAR(WorldOf(200).Add(app, 130'000).Fit(Votes()).App("a").threshold_ms(), 1800, 90);
  }
}

TEST(Votes, OddLogsSayWhichFallbackTheyTook) {
  EXPECT_EQ(
      WorldOf(1).Add({"giant", 1500, 0.15}, 50'000).Fit(Votes()).App("giant").threshold_source(),
      v1::POOLED);
  SimulatedClicks world = WorldOf(3000);
  world.Add({"tiny ads", 2500, 0.15}, 30'000)
      .Add({"other", 1500, 0.15}, 30'000)
      .Add({"small", 1500, 0.15}, 250)
      .Add({"constant", "1", 1500, 5000})
      .Add({"zeros", "1", 0, 5000})
      .Add({"few zeros", "1", 0, 100})
      .Add({"unmeasured", "1", std::nullopt, 5000})
      .Add({"endless", "1", 700'000, 5000})
      .Fit(Votes());
  for (const auto& [id, source, threshold_ms] : {std::tuple("tiny ads", v1::POOLED, 2500),
                                                 {"small", v1::DEFAULT, 2000},
                                                 {"constant", v1::NO_COMPONENT, 0},
                                                 {"zeros", v1::NO_COMPONENT, 0},
                                                 {"few zeros", v1::NO_COMPONENT, 0},
                                                 {"unmeasured", v1::DEFAULT, 2000},
                                                 {"endless", v1::NO_COMPONENT, 0}}) {
    EXPECT_EQ(world.App(id).threshold_source(), source) << id;
    EXPECT_NEAR(world.App(id).threshold_ms(), threshold_ms, 75) << id;
    EXPECT_GT(world.Factor(id), 0.8) << id;
  }
}

TEST(Votes, TheBootstrapIntervalUsuallyHoldsThePlantedValue) {
  int held = 0;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    const int ads = seed % 2 == 0 ? 30 : 4;
    const v1::Interval interval =
        WorldOf(ads, seed).Add({"a"}, 800 * ads).Fit(Votes()).App("a").threshold_interval_ms();
    held += interval.lower() <= 1800 && interval.upper() >= 1800 ? 1 : 0;
    EXPECT_LT(interval.upper() - interval.lower(), 350);
  }
  EXPECT_GE(held, 16);
}

TEST(Votes, TheOtherStatisticsAndRulesGiveWhatTheyName) {
  SimulatedClicks world = WorldOf(60);
  const auto fit = [&](const ClickFitOptions& options) { return world.Fit(options).App("a"); };
  world.Add({"a", 1800, 0.3}, 60'000);
  EXPECT_NEAR(
      fit(Votes({.per_ad = Statistic::kMean, .across_ads = Statistic::kMean})).threshold_ms(),
      1800 * std::exp(0.35 * 0.35 / 2), 30);
  EXPECT_NEAR(fit(Votes({.criterion = Criterion::kBic})).threshold_ms(), 1800, 40);
  const v1::App center = fit(Votes());
  EXPECT_EQ(center.threshold_source(), v1::FITTED);
  EXPECT_NEAR(1 - center.statistics().nacr(), 0.15, 0.01);
  EXPECT_NEAR(center.long_click_ms(), 35'000, 6000);
  const v1::App crossover = fit(Votes({}, ThresholdRule::kCrossover));
  EXPECT_NEAR(AccidentalPosterior(crossover.mixture()).At(crossover.threshold_ms()), 0.5, 0.001);
  EXPECT_NEAR(1 - crossover.statistics().nacr(), 0.3, 0.02);
}

TEST(Votes, AutoPicksTheFamilyThatMadeTheData) {
  for (const v1::DwellFamily family : {v1::LOG_NORMAL, v1::GAMMA, v1::WEIBULL}) {
    Random random(1);
    SimulatedClicks world = WorldOf(1);
    for (int i = 0; i < 24'000; ++i) {
      const double unit = family == v1::GAMMA     ? std::gamma_distribution(5.0, 0.2)(random)
                          : family == v1::WEIBULL ? std::weibull_distribution(2.5)(random)
                                                  : std::lognormal_distribution(0.0, 0.45)(random);
      world.Add({"a", std::to_string(i % 8),
                 std::llround(unit * std::array{1800, 20'000, 150'000}[i % 3])});
    }
    EXPECT_EQ(
        world.Fit(Votes({.family = v1::DWELL_FAMILY_UNSPECIFIED})).App("a").mixture().family(),
        family);
  }
}

Estimate Nacr(double rate, double clicks) {
  return Proportion(rate * clicks, clicks, IntervalMethod::kAgrestiCoull);
}

TEST(Equation14, IsAboveOneOnlyIfTheAppsLowerBoundPassesThePivotsUpper) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 5000; ++round) {
    const auto draw = [&] {
      return Nacr(std::uniform_real_distribution(0.5, 1.0)(random),
                  static_cast<double>(1 + random() % 2000));
    };
    const Estimate app = draw();
    const Estimate pivot = draw();
    ASSERT_EQ(NacrRatio(app, pivot) > 1, app.lower > pivot.upper);
  }
}

TEST(Equation14, TendsToTheRatioOfTheRatesInALargeSample) {
  EXPECT_NEAR(NacrRatio(Nacr(0.6, 1e10), Nacr(0.8, 1e10)), 0.75, 1e-4);
  EXPECT_NEAR(NacrRatio(Nacr(0.9, 1e10), Nacr(0.8, 1e10)), 1.125, 1e-4);
}

TEST(Equation14, IsNearOneInASmallSample) {
  EXPECT_GT(NacrRatio(Nacr(0.6, 5), Nacr(0.9, 1e6)), 0.98);
}

TEST(Equation14, StillNeedsAMinimumOfClicks) {
  EXPECT_LT(NacrRatio(Nacr(0, 3), Nacr(0.9, 1e6)), 0.7);
  EXPECT_EQ(DiscountFactor(Nacr(0, 39), Nacr(0.9, 1e6), 39), 1);
  EXPECT_LT(DiscountFactor(Nacr(0, 40), Nacr(0.9, 1e6), 40), 0.2);
}

TEST(Pivot, IsTheBestLargeAppAndChangesOnlyForOneThatIsSurelyBetter) {
  const auto app = [](const char* id, double rate, int64_t clicks, bool own = true) {
    return PivotCandidate{id, own, clicks, Nacr(rate, static_cast<double>(clicks))};
  };
  std::vector apps = {app("holder", 0.9, 20'000), app("near", 0.904, 20'000),
                      app("small", 0.99, 9999), app("clean", 1, 90'000, false)};
  EXPECT_EQ(ChoosePivot(apps, ""), 1);
  EXPECT_EQ(ChoosePivot(apps, "holder"), 0);
  apps[1] = app("far", 0.92, 20'000);
  EXPECT_EQ(ChoosePivot(apps, "holder"), 1);
  EXPECT_EQ(ChoosePivot(std::vector{app("a", 0.99, 2000), app("b", 0.8, 3000)}, ""), 1);
  EXPECT_EQ(ChoosePivot(std::span(apps).last(1), ""), std::nullopt);
}

TEST(Votes, ASharedThresholdIsThatOfTheLargestAppAndWithCommonAdsThePivots) {
  SimulatedClicks world = WorldOf(60);
  world.Add({"best", 1500, 0.1}, 50'000)
      .Add({"worst", 2500, 0.4}, 70'000)
      .Fit(Votes({.shared_threshold = true}));
  EXPECT_EQ(world.App("best").threshold_source(), v1::SHARED);
  EXPECT_EQ(world.App("best").threshold_ms(), world.App("worst").threshold_ms());
  // Few of its accidents are as short as the pivot's.
  EXPECT_EQ(world.Fit(Votes({.common_ads = true})).Factor("worst"), 1);
}

TEST(Votes, CommonAdsLeavesOutAnAdThatThePivotLacks) {
  SimulatedClicks world = WorldOf(60);
  world.Add({"pivot", 1800, 0.1}, 40'000).Add({"app", 1800, 0.3}, 40'000);
  for (int i = 0; i < 40'000; ++i) {
    ClickRow row = world.Draw({"app", 1800, 0.9});
    const std::string ad_id = fmt::format("own {}", row.ad_id);
    row.ad_id = ad_id;
    world.Add(row);
  }
  EXPECT_NEAR(world.Fit(Votes({.common_ads = true})).Factor("app"), 0.85 / 0.95, 0.015);
  EXPECT_NEAR(world.Fit(Votes()).Factor("app"), 0.7 / 0.95, 0.02);
}

TEST(Votes, APivotThatIsAbsentFromTheNewLogStaysTheBenchmark) {
  SimulatedClicks world = WorldOf(50);
  const v1::App gone = world.Add({"best", 1500, 0.1}, 30'000)
                           .Add({"gone", 1800, 0.3}, 15'000)
                           .Fit(Votes())
                           .App("gone");
  world.Add({"new", 1800, 0.4}, 30'000).Refit(Votes());
  EXPECT_EQ(world.model.pivot_app_id(), "best");
  EXPECT_NEAR(world.Factor("new"), 0.8 / 0.95, 0.015);
  EXPECT_EQ(ToJson(world.App("gone")), ToJson(gone));
}

}  // namespace
}  // namespace adrank
