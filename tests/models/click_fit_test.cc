#include "models/dwell/click_fit.h"

#include <cmath>
#include <random>

#include "core/bill/biller.h"
#include "models/dwell/discounts.h"
#include "models/simulate/dwell_world.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

// Simulated clicks, counted as the reader would count them.
class Clicks {
 public:
  struct Shape {
    int ads = 200;
    int min_clicks = 100;
    int max_clicks = 1200;
    double short_median_seconds = 12;
    double zero_share = 0;
    std::string segment = {};
    int first_ad = 0;
  };

  explicit Clicks(uint64_t seed = 1) : random_(seed) {}

  Clicks& Add(const PlantedApp& app, const Shape& shape) {
    for (int ad = 0; ad < shape.ads; ++ad) {
      const PlantedPage page = PlantedPage::Draw(random_, shape.short_median_seconds);
      const std::string ad_id = std::to_string(shape.first_ad + ad);
      for (int i = std::uniform_int_distribution(shape.min_clicks, shape.max_clicks)(random_);
           i > 0; --i) {
        const SimulatedClick click =
            DrawClick(app, page, Happens(app.accidental_share, random_), random_);
        Add({app.app_id, ad_id, Happens(shape.zero_share, random_) ? 0 : click.dwell_ms, 1,
             shape.segment});
      }
    }
    return *this;
  }

  Clicks& Add(const ClickRow& row) {
    batch_.Add(row);
    if (watcher) watcher(row);
    return *this;
  }

  absl::StatusOr<v1::Model> TryFit(const ClickFitOptions& options = {},
                                   const v1::Model& previous = {}) {
    if (!counts_) {
      batch_.Flush();
      counts_ = ValueOf(counter_.Finish());
    }
    auto model = FromJson<v1::Model>(R"({"version": "v", "default_hide_rate": 0})");
    ADRANK_ASSIGN_OR_RETURN(findings, FitClicks(*counts_, options, previous, model));
    ADRANK_RETURN_IF_ERROR(CheckModel(model));
    return model;
  }
  v1::Model Fit(const ClickFitOptions& options = {}, const v1::Model& previous = {}) {
    return ValueOf(TryFit(options, previous));
  }

  std::function<void(const ClickRow&)> watcher;
  ClickFindings findings;

 private:
  Random random_;
  ClickCounter counter_{true};
  ClickCounter::Batch batch_{counter_};
  std::optional<ClickCounts> counts_;
};

v1::App AppOf(const v1::Model& model, const std::string& id) {
  return *std::ranges::find(model.apps(), id, &v1::App::app_id);
}

class PlantedShare : public testing::TestWithParam<double> {};

TEST_P(PlantedShare, IsFoundWithinFivePercentInMillisecondsAndInWholeSeconds) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    const v1::App fine = Clicks(seed).Add({"a", 1800, GetParam()}, {}).Fit().apps(0);
    const v1::App coarse = Clicks(seed).Add({"a", 1800, GetParam(), 0, 1, true}, {}).Fit().apps(0);
    EXPECT_NEAR(fine.threshold_ms(), 1800, 90) << seed;
    EXPECT_NEAR(coarse.threshold_ms(), 1800, 90) << seed;
    EXPECT_EQ(coarse.dwell_resolution_ms(), 1000);
    EXPECT_NEAR((1 - coarse.statistics().nacr()) / (1 - fine.statistics().nacr()), 1, 0.2) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Thresholds, PlantedShare, testing::Values(0.04, 0.15, 0.35));

TEST(Thresholds, ACleanAppHasNoneEvenIfItsShortVisitsAreVeryShort) {
  for (const double short_median : {5, 8, 12}) {
    for (uint64_t seed = 1; seed <= 20; ++seed) {
      const v1::App app =
          Clicks(seed)
              .Add({"a", 0, 0, 0, 1, seed % 2 == 0}, {.ads = seed % 4 < 2 ? 200 : 6,
                                                      .min_clicks = 200,
                                                      .short_median_seconds = short_median})
              .Fit()
              .apps(0);
      EXPECT_LT(1 - app.statistics().nacr(), 0.01) << short_median << " s, seed " << seed;
    }
  }
}

TEST(Thresholds, ASpikeOfZerosDoesNotMoveThem) {
  for (const bool whole_seconds : {false, true}) {
    EXPECT_NEAR(Clicks()
                    .Add({"a", 1800, 0.15, 0, 1, whole_seconds}, {.zero_share = 0.15})
                    .Fit()
                    .apps(0)
                    .threshold_ms(),
                1800, 90);
  }
}

TEST(Thresholds, AnAppThatMixesWholeSecondsWithMillisecondsIsFittedInSeconds) {
  const v1::App app = Clicks()
                          .Add({"a", 2400, 0.2}, {.ads = 50})
                          .Add({"a", 2400, 0.2, 0, 1, true}, {.ads = 20})
                          .Fit()
                          .apps(0);
  EXPECT_EQ(app.dwell_resolution_ms(), 1000);
  EXPECT_NEAR(app.threshold_ms(), 2400, 120);
}

TEST(Thresholds, OddLogsSayWhichFallbackTheyTook) {
  const v1::Model model = Clicks()
                              .Add({"giant", 1500, 0.15}, {1, 50'000, 50'000})
                              .Add({"tiny ads", 2500, 0.15}, {3000, 1, 20})
                              .Add({"small", 1500, 0.15}, {5, 50, 50})
                              .Add({"constant", "1", 1500, 5000})
                              .Add({"zeros", "1", 0, 5000})
                              .Add({"few zeros", "1", 0, 100})
                              .Add({"unmeasured", "1", std::nullopt, 5000})
                              .Add({"endless", "1", 700'000, 5000})
                              .Fit();
  for (const auto& [id, source, threshold_ms] : {std::tuple("giant", v1::POOLED, 1500),
                                                 {"tiny ads", v1::POOLED, 2500},
                                                 {"small", v1::DEFAULT, 2000},
                                                 {"constant", v1::NO_COMPONENT, 0},
                                                 {"zeros", v1::NO_COMPONENT, 0},
                                                 {"few zeros", v1::NO_COMPONENT, 0},
                                                 {"unmeasured", v1::DEFAULT, 2000},
                                                 {"endless", v1::NO_COMPONENT, 0}}) {
    EXPECT_EQ(AppOf(model, id).threshold_source(), source) << id;
    EXPECT_NEAR(AppOf(model, id).threshold_ms(), threshold_ms, 75) << id;
    EXPECT_GT(AppOf(model, id).discount_factor(), 0.8) << id;
  }
  EXPECT_EQ(Clicks().Add({"a", "1", 900, 10}).Fit().default_threshold_ms(), 2100);
}

TEST(Thresholds, TheBootstrapIntervalUsuallyHoldsThePlantedValue) {
  int held = 0;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    const v1::Interval interval =
        Clicks(seed)
            .Add({"a"}, {.ads = seed % 2 == 0 ? 30 : 4, .min_clicks = 400})
            .Fit()
            .apps(0)
            .threshold_interval_ms();
    held += interval.lower() <= 1800 && interval.upper() >= 1800 ? 1 : 0;
    EXPECT_LT(interval.upper() - interval.lower(), 300);
  }
  EXPECT_GE(held, 16);
}

TEST(Thresholds, TheOtherStatisticsAndRulesGiveWhatTheyName) {
  Clicks clicks;
  clicks.Add({"a", 1800, 0.3}, {.ads = 60, .min_clicks = 800});
  EXPECT_NEAR(
      clicks.Fit({.thresholds = {.per_ad = Statistic::kMean, .across_ads = Statistic::kMean}})
          .apps(0)
          .threshold_ms(),
      1800 * std::exp(0.35 * 0.35 / 2), 30);
  EXPECT_NEAR(clicks.Fit({.thresholds = {.criterion = Criterion::kBic}}).apps(0).threshold_ms(),
              1800, 40);
  const v1::App center = clicks.Fit().apps(0);
  EXPECT_NEAR(1 - center.statistics().nacr(), 0.15, 0.01);
  EXPECT_NEAR(center.long_click_ms(), 35'000, 6000);
  const v1::App crossover = clicks.Fit({.thresholds = {.rule = ThresholdRule::kCrossover}}).apps(0);
  EXPECT_NEAR(AccidentalPosterior(crossover.mixture()).At(crossover.threshold_ms()), 0.5, 0.001);
  EXPECT_NEAR(1 - crossover.statistics().nacr(), 0.3, 0.02);
}

TEST(Thresholds, AutoPicksTheFamilyThatMadeTheData) {
  for (const v1::DwellFamily family : {v1::LOG_NORMAL, v1::GAMMA, v1::WEIBULL}) {
    Random random(1);
    Clicks clicks;
    for (int i = 0; i < 24'000; ++i) {
      const double unit = family == v1::GAMMA     ? std::gamma_distribution(5.0, 0.2)(random)
                          : family == v1::WEIBULL ? std::weibull_distribution(2.5)(random)
                                                  : std::lognormal_distribution(0.0, 0.45)(random);
      clicks.Add({"a", std::to_string(i % 8),
                  std::llround(unit * std::array{1800, 20'000, 150'000}[i % 3])});
    }
    EXPECT_EQ(clicks.Fit({.choose_family = true}).apps(0).mixture().family(), family);
  }
}

TEST(Discounts, TheCountsBehindThemAreExactlyBillsVerdicts) {
  std::vector<v1::Click> log;
  Clicks clicks;
  clicks.watcher = [&](const ClickRow& row) {
    v1::Click& click = log.emplace_back();
    *click.mutable_app_id() = row.app_id;
    *click.mutable_segment() = row.segment;
    click.set_cpc_micros(1);
    if (row.dwell_ms) click.set_dwell_ms(*row.dwell_ms);
  };
  const v1::Model model = clicks.Add({"a", 1500, 0.2, 0.1}, {.ads = 20, .segment = "ios"})
                              .Add({"a", 2600, 0.2, 0.1}, {.ads = 20, .segment = "android"})
                              .Add({"a", 2000, 0.2}, {1, 50, 50, 12, 0.1, "rare"})
                              .Add({"b", 2300, 0.3, 0.1, 1, true}, {.ads = 20})
                              .Fit();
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
    EXPECT_EQ(app.statistics().accidental_clicks(), verdicts[app.app_id()][v1::ACCIDENTAL]);
    EXPECT_EQ(app.statistics().clicks() - app.statistics().measured_clicks(),
              verdicts[app.app_id()][v1::UNMEASURED]);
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
  EXPECT_EQ(ValueOf(ChoosePivot(apps, "", "")), 1);
  EXPECT_EQ(ValueOf(ChoosePivot(apps, "", "holder")), 0);
  EXPECT_EQ(ValueOf(ChoosePivot(apps, "small", "holder")), 2);
  apps[1] = app("far", 0.92, 20'000);
  EXPECT_EQ(ValueOf(ChoosePivot(apps, "", "holder")), 1);
  EXPECT_EQ(ValueOf(ChoosePivot(std::vector{app("a", 0.99, 2000), app("b", 0.8, 3000)}, "", "")),
            1);
  EXPECT_EQ(ValueOf(ChoosePivot(std::span(apps).last(1), "", "")), std::nullopt);
  EXPECT_THAT(Outcome(ChoosePivot(apps, "typo", "")), testing::HasSubstr("typo"));
}

TEST(Discounts, EachOptionGivesTheRatioThatItStandsFor) {
  Clicks clicks;
  clicks.Add({"best", 1500, 0.1}, {.ads = 100})
      .Add({"worst", 2500, 0.4, 0.5}, {.ads = 150, .min_clicks = 900});
  const auto factor = [&](const ClickFitOptions& options) {
    return AppOf(clicks.Fit(options), "worst").discount_factor();
  };
  EXPECT_NEAR(factor({}), 0.8 / 0.95, 0.01);
  EXPECT_LT(factor({.discounts = {.interval = IntervalMethod::kMle}}), factor({}));
  EXPECT_NEAR(factor({.discounts = {.nacr_from_mixture = true}}), 0.6 / 0.9, 0.01);
  EXPECT_NEAR(factor({.discounts = {.unmeasured_as_valid = true}}), 0.9 / 0.95, 0.01);
  // Few of its accidents are as short as the pivot's.
  EXPECT_EQ(factor({.discounts = {.common_ads = true}}), 1);
  const v1::Model shared = clicks.Fit({.shared_threshold = true});
  EXPECT_EQ(AppOf(shared, "best").threshold_source(), v1::SHARED);
  EXPECT_EQ(AppOf(shared, "best").threshold_ms(), AppOf(shared, "worst").threshold_ms());
  EXPECT_EQ(AppOf(clicks.Fit({.discounts = {.pivot_limit = 0.06}}), "best").discount_factor(), 1);
  EXPECT_EQ(AppOf(clicks.Fit({.discounts = {.pivot_limit = 0.03}}), "best").discount_factor(),
            factor({}));
}

TEST(Discounts, CommonAdsLeavesOutAnAdThatThePivotLacks) {
  Clicks clicks;
  clicks.Add({"pivot", 1800, 0.1}, {.ads = 60})
      .Add({"app", 1800, 0.3}, {.ads = 60})
      .Add({"app", 1800, 0.9}, {.ads = 60, .first_ad = 60});
  EXPECT_NEAR(AppOf(clicks.Fit({.discounts = {.common_ads = true}}), "app").discount_factor(),
              0.85 / 0.95, 0.015);
  EXPECT_NEAR(AppOf(clicks.Fit(), "app").discount_factor(), 0.7 / 0.95, 0.02);
}

TEST(Discounts, APivotThatIsAbsentFromTheNewLogStaysTheBenchmark) {
  const v1::Model previous =
      Clicks().Add({"best", 1500, 0.1}, {.ads = 50}).Add({"gone", 1800, 0.3}, {.ads = 20}).Fit();
  const v1::Model model = Clicks().Add({"new", 1800, 0.4}, {.ads = 50}).Fit({}, previous);
  EXPECT_EQ(model.pivot_app_id(), "best");
  EXPECT_NEAR(AppOf(model, "new").discount_factor(), 0.8 / 0.95, 0.015);
  EXPECT_EQ(ToJson(AppOf(model, "gone")), ToJson(AppOf(previous, "gone")));
}

TEST(Conversions, TheLogitRecoversAPlantedSlope) {
  Random random(1);
  Clicks clicks;
  for (int i = 0; i < 100'000; ++i) {
    const double x = Normal(2.5, 1.3, random);
    clicks.Add({.app_id = "a",
                .ad_id = "1",
                .dwell_ms = std::llround(1000 * std::exp(x)),
                .converted = Happens(1 / (1 + std::exp(5 - 0.8 * x)), random)});
  }
  clicks.Fit();
  const ConversionCheck check = clicks.findings.conversions.value();
  EXPECT_NEAR(check.logit.slope, 0.8, 3 * check.logit.slope_error);
  EXPECT_NEAR(check.logit.intercept, -5, 0.15);
  EXPECT_LT(check.logit.aic, check.linear.aic);
  EXPECT_GT(check.linear.slope, 0);
  EXPECT_LT(check.p, 1e-9);
}

}  // namespace
}  // namespace adrank
