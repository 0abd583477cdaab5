// One fit of the click half by the default estimator, and what it shares with the paper's vote.
#include "models/dwell/click_fit.h"

#include <cmath>
#include <random>

#include "bench/simulated_clicks.h"
#include "core/bill/biller.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

PlantedApp Good() { return {"good", 1800, 0.04}; }

std::vector<v1::Warning::Code> CodesOf(const SimulatedClicks& world) {
  std::vector<v1::Warning::Code> codes;
  for (const v1::Warning& warning : world.warnings) codes.push_back(warning.code());
  return codes;
}

class PlantedShare : public testing::TestWithParam<double> {};

TEST_P(PlantedShare, IsFoundWithinFivePercentInMillisecondsAndInWholeSeconds) {
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    SimulatedClicks world(seed);
    world.Add({"fine", 1800, GetParam()}, 130'000)
        .Add({"coarse", 1800, GetParam(), 0, 1, 1000}, 130'000)
        .Fit();
    EXPECT_NEAR(world.App("fine").threshold_ms(), 1800, 90) << seed;
    EXPECT_NEAR(world.App("coarse").threshold_ms(), 1800, 90) << seed;
    EXPECT_EQ(world.App("coarse").dwell_resolution_ms(), 1000);
    EXPECT_NEAR(world.App("coarse").statistics().nacr(), world.App("fine").statistics().nacr(),
                0.01);
    EXPECT_THAT(CodesOf(world), testing::IsEmpty());
  }
}

INSTANTIATE_TEST_SUITE_P(Thresholds, PlantedShare, testing::Values(0.04, 0.15, 0.35));

TEST(Thresholds, ACleanAppOfAnyFamilyOrSizeHasUnderOnePercentFlagged) {
  for (uint64_t seed = 1; seed <= 12; ++seed) {
    SimulatedClicks world(seed, {.short_median_seconds = std::array{5.0, 8.0, 12.0}[seed % 3]});
    const int clicks = seed % 4 < 2 ? 40'000 : 5000;
    world.Add({"log-normal", 0, 0, 0, 1, seed % 2 == 0 ? 1000 : 1}, clicks);
    for (const double shape : {0.6, 0.8, 1.0, 1.2})
      world.Add({.app_id = std::to_string(shape), .accidental_share = 0, .weibull_shape = shape},
                clicks);
    for (const v1::App& app : world.Add({"dirty", 1800, 0.3}, clicks).Fit().model.apps()) {
      if (app.app_id() == "dirty") continue;
      EXPECT_LT(app.statistics().accidental_clicks(), clicks / 100) << app.app_id() << " " << seed;
      EXPECT_EQ(app.cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED)
          << app.app_id() << " " << seed;
    }
  }
}

TEST(Thresholds, ATimeOutOnOneValueIsNeitherABumpNorASignOfWholeSeconds) {
  SimulatedClicks world(1);
  world.Add({"clean", 0, 0}, 20'000).Add({"clean", "1", 5000, 2000});
  world.Add({"dirty", 1800, 0.1}, 20'000).Add({"dirty", "1", 5000, 2000}).Fit();
  EXPECT_EQ(world.App("clean").threshold_source(), v1::NO_COMPONENT);
  EXPECT_NEAR(world.App("dirty").threshold_ms(), 1800, 90);
  EXPECT_EQ(world.App("dirty").dwell_resolution_ms(), 0);
  EXPECT_THAT(CodesOf(world), testing::IsEmpty());
}

TEST(Thresholds, AnAppThatMixesWholeSecondsWithMillisecondsIsFittedInSeconds) {
  SimulatedClicks world(1);
  world.Add({"a", 2400, 0.2}, 30'000).Add({"a", 2400, 0.2, 0, 1, 1000}, 12'000).Fit();
  EXPECT_EQ(world.App("a").dwell_resolution_ms(), 1000);
  EXPECT_NEAR(world.App("a").threshold_ms(), 2400, 120);
}

TEST(Thresholds, ASmallAppBorrowsFromTheNetworkAndASmallSegmentFromItsApp) {
  double alone = 0;
  double in_network = 0;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    SimulatedClicks world(seed);
    std::vector<std::optional<int64_t>> dwells;
    world.watcher = [&](const ClickRow& row) { dwells.push_back(row.dwell_ms); };
    alone +=
        std::abs(world.Add({"small", 3000, 0.25}, 250).Fit().App("small").threshold_ms() - 3000);
    world.watcher = nullptr;
    for (const std::optional<int64_t>& dwell : dwells) world.Add({"small", "1", dwell});
    for (const char* name : {"a", "b", "c", "d"}) world.Add({name, 3000, 0.25}, 5000);
    world.Add({"a", 3000, 0.25}, 100, {}, "rare").Fit();
    in_network += std::abs(world.App("small").threshold_ms() - 3000);
    EXPECT_NEAR(world.App("a").segments(0).threshold_ms(), 3000, 750) << seed;
  }
  EXPECT_LT(in_network, 0.9 * alone);
}

TEST(Thresholds, CrossoverAndTheMixtureCountAllAccidentsWhereTheCenterCountsHalf) {
  SimulatedClicks world(1);
  const v1::App center = world.Add({"a", 1800, 0.3}, 60'000).Fit().App("a");
  EXPECT_NEAR(1 - center.statistics().nacr(), 0.15, 0.01);
  EXPECT_NEAR(center.long_click_ms(), 35'000, 8000);
  const v1::App crossover = world.Fit({.rule = ThresholdRule::kCrossover}).App("a");
  EXPECT_NEAR(AccidentalPosterior(crossover.mixture()).At(crossover.threshold_ms()), 0.5, 0.001);
  EXPECT_NEAR(1 - crossover.statistics().nacr(), 0.3, 0.02);
  EXPECT_NEAR(
      1 - world.Fit({.discounts = {.nacr_from_mixture = true}}).App("a").statistics().nacr(), 0.3,
      0.01);
}

TEST(Messes, EachGetsItsTrueFactorOrIsNamedWithItsCause) {
  const std::map<std::string, v1::CannotTellCause> causes = {
      {"zeros", v1::ZEROS_FOR_MISSING},
      {"heartbeat-5s", v1::DWELL_TOO_COARSE},
      {"heartbeat-10s", v1::DWELL_TOO_COARSE},
      {"withholding", v1::UNMEASURED_ABOVE_PEERS}};
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    SimulatedClicks world(seed);
    for (const PlantedApp& app : MessyApps()) world.Add(app, 60'000);
    ASSERT_EQ(world.Fit().model.pivot_app_id(), "weibull");
    for (const PlantedApp& app : MessyApps()) {
      SCOPED_TRACE(app.app_id + " " + std::to_string(seed));
      const auto cause = causes.find(app.app_id);
      const bool measurable = cause == causes.end();
      EXPECT_EQ(world.App(app.app_id).cannot_tell(),
                measurable ? v1::CANNOT_TELL_CAUSE_UNSPECIFIED : cause->second);
      EXPECT_NEAR(world.Factor(app.app_id), measurable ? world.TrueNacr(app) : 1,
                  measurable ? 0.025 : 0);
      if (measurable) continue;
      const auto warning = std::ranges::find(world.warnings, app.app_id, &v1::Warning::subject);
      ASSERT_NE(warning, world.warnings.end());
      EXPECT_EQ(v1::Warning::Code_Name(warning->code()), v1::CannotTellCause_Name(cause->second));
    }
  }
}

TEST(Messes, MissingDwellThatIsExportedAsZeroGivesTheFactorOfEmptyCells) {
  for (const int32_t step_ms : {1, 1000}) {
    const auto factor = [&](bool as_zero) {
      const PlantedApp app = {.app_id = "a",
                              .accidental_share = 0.3,
                              .unmeasured_share = 0.15,
                              .step_ms = step_ms,
                              .missing_as_zero = as_zero};
      return SimulatedClicks(1).Add(app, 60'000).Add(Good(), 30'000).Fit().Factor("a");
    };
    EXPECT_LT(factor(false), 0.9);
    EXPECT_NEAR(factor(true), factor(false), step_ms == 1 ? 0 : 0.01);
  }
}

TEST(Messes, ASegmentInHeartbeatsDoesNotWaterDownItsAppsDiscount) {
  SimulatedClicks world(1);
  world.Add({"a", 1800, 0.4}, 30'000, 0, "fine")
      .Add({"a", 1800, 0.4, 0, 1, 5000}, 10'000, 0, "coarse");
  EXPECT_NEAR(world.Add(Good(), 30'000).Fit().Factor("a"), 0.8 / 0.98, 0.02);
  EXPECT_EQ(world.App("a").segments_size(), 1);
}

TEST(Messes, AnAppWithNothingToFitHasNoDiscountAndIsNotThePivot) {
  SimulatedClicks world(1);
  world.Add(Good(), 20'000)
      .Add({"constant", "1", 1500, 5000})
      .Add({"zeros", "1", 0, 5000})
      .Add({"seconds as milliseconds", "1", 25, 5000})
      .Add({"unmeasured", "1", std::nullopt, 5000})
      .Add({"endless", "1", 700'000, 5000})
      .Add({"one click", "1", 900, 1})
      .Fit();
  EXPECT_EQ(world.model.pivot_app_id(), "good");
  for (const auto& [id, cause] : {std::pair("constant", v1::POOR_FIT),
                                  {"zeros", v1::ZEROS_FOR_MISSING},
                                  {"seconds as milliseconds", v1::POOR_FIT},
                                  {"unmeasured", v1::UNMEASURED_ABOVE_PEERS},
                                  {"endless", v1::POOR_FIT},
                                  {"one click", v1::CANNOT_TELL_CAUSE_UNSPECIFIED}}) {
    EXPECT_EQ(world.App(id).cannot_tell(), cause) << id;
    EXPECT_EQ(world.App(id).threshold_source(), v1::DEFAULT) << id;
    const bool flags_nothing = cause == v1::POOR_FIT || cause == v1::ZEROS_FOR_MISSING;
    EXPECT_EQ(world.App(id).threshold_ms(), flags_nothing ? 0 : world.App("good").threshold_ms())
        << id;
    EXPECT_EQ(world.Factor(id), 1) << id;
  }
  EXPECT_THAT(Outcome(world.TryRefit({.discounts = {.pivot = "zeros"}})),
              testing::HasSubstr("cannot be trusted"));
  EXPECT_THAT(Outcome(world.TryRefit({.discounts = {.pivot = "typo"}})),
              testing::HasSubstr("typo"));
  EXPECT_EQ(world.Add({"a", "1", 900, 10}).Fit().model.default_threshold_ms(), 2100);
  EXPECT_THAT(CodesOf(world), testing::ElementsAre(v1::Warning::NO_PIVOT));
}

TEST(Messes, AnyCountsAtAllGiveAModelThatPassesItsChecks) {
  Random random(1);
  SimulatedClicks world(1);
  for (int night = 0; night < 10; ++night) {
    for (int app = 0; app < 100; ++app) {
      const int64_t step_ms = std::array{1, 1, 100, 500, 1000}[app % 5];
      for (uint64_t rows = 1 + random() % 12; rows > 0; --rows) {
        const auto dwell_ms =
            static_cast<int64_t>(std::exp(Normal(8, 3, random))) / step_ms * step_ms;
        world.Add({std::to_string(app), "1",
                   Happens(0.1, random) ? std::nullopt : std::optional(dwell_ms),
                   int64_t{1} << random() % (app % 2 == 0 ? 4 : 30),
                   Happens(0.2, random) ? "s" : "", SimulatedClicks::DateOf(night)});
      }
    }
    const ClickFitOptions options = {.rule = night % 3 == 0 ? ThresholdRule::kCrossover
                                                            : ThresholdRule::kCenter};
    ASSERT_EQ(
        Outcome(night % 2 == 0 ? world.Fit(options).TryRefit(options) : world.TryRefit(options)),
        "OK");
    EXPECT_THAT(ToJson(world.result) + ToJson(world.history),
                testing::Not(testing::ContainsRegex("NaN|Infinity")));
  }
}

TEST(Discounts, TheCountsBehindThemAreExactlyBillsVerdicts) {
  std::vector<v1::Click> log;
  SimulatedClicks world(1, {.ads = 20, .ad_detail = AdDetail::kBins});
  world.watcher = [&](const ClickRow& row) {
    v1::Click& click = log.emplace_back();
    *click.mutable_app_id() = row.app_id;
    *click.mutable_segment() = row.segment;
    click.set_cpc_micros(1);
    if (row.dwell_ms) click.set_dwell_ms(*row.dwell_ms);
  };
  world.Add({"a", 1500, 0.2, 0.1}, 13'000, {}, "ios")
      .Add({"a", 2600, 0.2, 0.1}, 13'000, {}, "android");
  world.Add({"a", 2000, 0.2}, 30, {}, "rare").Add({"b", 2300, 0.3, 0.1, 1, 1000}, 13'000);
  for (const auto estimator : {v1::ClickFitResult::BUMP, v1::ClickFitResult::VOTES}) {
    const v1::Model& model = world.Fit({.estimator = estimator}).model;
    ASSERT_EQ(model.apps(0).segments_size(), 2);
    EXPECT_NEAR(model.apps(0).segments(0).threshold_ms(), 2600, 130);
    EXPECT_NEAR(model.apps(0).segments(1).threshold_ms(), 1500, 75);
    const Snapshot snapshot = MakeSnapshot(model);
    std::map<std::string, std::map<v1::Verdict, int64_t>> verdicts;
    Biller biller;
    for (const v1::Click& click : log) {
      v1::Charge charge;
      ASSERT_TRUE(biller.Bill(snapshot, "", click, charge).ok());
      ++verdicts[click.app_id()][charge.verdict()];
    }
    for (const v1::App& app : model.apps()) {
      const v1::ClickStatistics& seen = app.statistics();
      EXPECT_EQ(seen.accidental_clicks(), verdicts[app.app_id()][v1::ACCIDENTAL]);
      EXPECT_EQ(seen.clicks() - seen.measured_clicks(), verdicts[app.app_id()][v1::UNMEASURED]);
    }
    const v1::ClickStatistics& fine = model.apps(0).statistics();
    EXPECT_NEAR(
        1 - fine.nacr(),
        static_cast<double>(fine.accidental_clicks()) / static_cast<double>(fine.measured_clicks()),
        0.003);
    EXPECT_EQ(world.result.accidental_clicks(),
              verdicts["a"][v1::ACCIDENTAL] + verdicts["b"][v1::ACCIDENTAL]);
  }
}

TEST(Discounts, EachOptionGivesTheRatioThatItStandsFor) {
  SimulatedClicks world(1, {.ad_detail = AdDetail::kBins});
  world.Add({"best", 1500, 0.1, 0.4}, 100'000).Add({"worst", 2500, 0.4, 0.5}, 150'000);
  for (const auto estimator : {v1::ClickFitResult::BUMP, v1::ClickFitResult::VOTES}) {
    const auto factor = [&](const DiscountOptions& discounts, const char* app_id = "worst") {
      return world.Fit({.estimator = estimator, .discounts = discounts}).Factor(app_id);
    };
    EXPECT_NEAR(factor({}), 0.8 / 0.95, 0.01);
    EXPECT_LT(factor({.interval = IntervalMethod::kMle}), factor({}));
    EXPECT_NEAR(factor({.nacr_from_mixture = true}), 0.6 / 0.9, 0.015);
    EXPECT_NEAR(factor({.unmeasured_as_valid = true}), 0.9 / 0.97, 0.01);
    EXPECT_EQ(factor({.pivot = "worst"}), 1);
    EXPECT_EQ(factor({.pivot_limit = 0.06}, "best"), 1);
    EXPECT_EQ(factor({.pivot_limit = 0.03}, "best"), factor({}));
  }
}

TEST(Discounts, TheIntervalsHoldTheTruthNineTimesInTen) {
  constexpr int kSeeds = 100;
  int factors = 0;
  int thresholds = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const PlantedApp planted = {"a", 1800, 0.3};
    SimulatedClicks world(seed);
    const v1::App& app =
        world.Add(planted, seed % 2 == 0 ? 1000 : 8000).Add(Good(), 8000).Fit().App("a");
    const auto holds = [](const v1::Interval& interval, double truth, double widest) {
      EXPECT_LT(interval.upper() - interval.lower(), widest);
      return interval.lower() <= truth && truth <= interval.upper() ? 1 : 0;
    };
    factors += holds(app.discount_factor_interval(),
                     world.TrueNacr(planted) / world.TrueNacr(Good()), 0.08);
    thresholds += holds(app.threshold_interval_ms(), 1800, 350);
  }
  EXPECT_GE(factors, 90);
  EXPECT_GE(thresholds, 90);
}

TEST(Conversions, TheLogitRecoversAPlantedSlope) {
  Random random(1);
  SimulatedClicks world(1);
  for (int i = 0; i < 100'000; ++i) {
    const double x = Normal(2.5, 1.3, random);
    world.Add({.app_id = "a",
               .ad_id = "1",
               .dwell_ms = std::llround(1000 * std::exp(x)),
               .converted = Happens(1 / (1 + std::exp(5 - 0.8 * x)), random)});
  }
  const v1::ClickFitResult::ConversionCheck& check = world.Fit().result.conversions();
  EXPECT_NEAR(check.logit().slope(), 0.8, 3 * check.logit().slope_error());
  EXPECT_NEAR(check.logit().intercept(), -5, 0.15);
  EXPECT_LT(check.logit().aic(), check.linear().aic());
  EXPECT_GT(check.linear().slope(), 0);
  EXPECT_GT(check.t(), 6);
  EXPECT_LT(check.p(), 1e-9);
}

}  // namespace
}  // namespace adrank
