// What must hold of the default estimator in any world: no cliffs, the best app as the pivot, and
// no gain from bad behaviour. Each test draws its worlds from fixed seeds.
#include <cmath>

#include "bench/simulated_clicks.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

double Uniform(double from, double to, Random& random) {
  return std::uniform_real_distribution(from, to)(random);
}

// Clean, nearly clean or dirty, and some near each line of "cannot tell".
PlantedApp DrawApp(const std::string& app_id, Random& random) {
  PlantedApp app = {app_id, Uniform(1000, 2600, random),
                    Happens(0.2, random) ? 0 : Uniform(0.02, 0.45, random)};
  app.accident_sigma = Uniform(0.25, 0.6, random);
  if (Happens(0.3, random)) app.unmeasured_share = Uniform(0, 0.35, random);
  if (Happens(0.2, random)) app.bot_share = Uniform(0, 0.08, random);
  if (Happens(0.2, random)) app.weibull_shape = Uniform(0.7, 1.3, random);
  if (Happens(0.15, random)) app.step_ms = 1000;
  return app;
}

TEST(NoCliffs, WithTwoHundredClicksOneMoreMovesEveryFactorByUnderAHundredth) {
  for (uint64_t seed = 1; seed <= 120; ++seed) {
    Random random(seed);
    const PlantedApp app = DrawApp("app", random);
    const int clicks = std::array{200, 200, 260, 399, 499, 700, 999, 2000}[seed % 8];
    std::map<std::pair<std::string, std::optional<int64_t>>, int64_t> rows;
    SimulatedClicks world(seed);
    world.watcher = [&](const ClickRow& row) { ++rows[{std::string(row.app_id), row.dwell_ms}]; };
    world.Add(app, clicks).Add({"other", 1800, Uniform(0.04, 0.3, random)}, 3000).Fit();
    world.watcher = nullptr;
    const v1::Model before = world.model;
    for (const int64_t dwell_ms : {-1, 0, 100, 450, 1000, 1700, 3000, 5000, 9000, 40'000}) {
      for (const auto& [key, count] : rows) world.Add({key.first, "1", key.second, count});
      world
          .Add({"app", "1",
                dwell_ms < 0 ? std::nullopt : std::optional(dwell_ms / app.step_ms * app.step_ms)})
          .Fit();
      for (const v1::App& old : before.apps())
        EXPECT_NEAR(world.Factor(old.app_id()), old.discount_factor(), 0.01)
            << "seed " << seed << ", " << dwell_ms << " ms";
    }
  }
}

TEST(NoCliffs, AFactorCrossesEachLineInSmallSteps) {
  // From no accidents to sure ones, and from all dwell reported to "cannot tell".
  for (const std::optional<int64_t> dwell_ms :
       {std::optional<int64_t>(1800), std::optional<int64_t>()}) {
    double last = NAN;
    double total = 0;
    for (int more = 0; more <= 400; more += 2) {
      SimulatedClicks world(1);
      world.Add({"app", 1800, dwell_ms ? 0 : 0.4}, 800).Add({"other", 0, 0}, 3000);
      for (int i = 0; i < more; ++i)
        world.Add(dwell_ms ? world.Draw({"app", 1800, 1}) : ClickRow{"app", "1", {}});
      const double factor = world.Fit().Factor("app");
      if (more > 0) {
        EXPECT_NEAR(factor, last, 0.01) << more;
        total += factor - last;
      }
      last = factor;
    }
    EXPECT_GT(std::abs(total), 0.1);
  }
}

TEST(Pivot, IsNeverSurelyWorseThanAnotherWellMeasuredAppNorAnAppInDoubt) {
  for (uint64_t seed = 1; seed <= 25; ++seed) {
    Random random(seed);
    SimulatedClicks world(seed);
    // The apps are drawn anew each night, so that the pivot is often overtaken.
    for (int night = 1; night <= 3; ++night) {
      for (int i = 0; i < 6; ++i)
        world.Add(DrawApp(std::to_string(i), random),
                  static_cast<int>(std::exp(Uniform(6, 10, random))), night);
      world.Refit();
      for (const v1::ClickFitResult::AppFit& other : world.result.apps()) {
        const v1::ClickStatistics& seen = other.terms().statistics();
        if (other.trust() < 1 || seen.effective_clicks() < 5000) continue;
        const v1::App& pivot = world.App(world.model.pivot_app_id());
        EXPECT_EQ(pivot.cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED) << seed;
        EXPECT_EQ(pivot.discount_factor(), 1) << seed;
        EXPECT_LE(seen.nacr_interval().lower(), pivot.statistics().nacr_interval().upper()) << seed;
      }
    }
  }
}

TEST(Pivot, IsTheTrulyBestAppWhetherItIsCleanOrSmall) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    SimulatedClicks world(seed);
    world.Add({"large", 1800, 0.35}, 40'000)
        .Add({"small", 1800, 0.1}, 3000)
        .Add({"tiny", 0, 0}, 300);
    EXPECT_EQ(world.Fit().model.pivot_app_id(), "small");
    world.Add({"large", 1800, 0.35}, 40'000).Add({"clean", 0, 0}, 9000);
    EXPECT_EQ(world.Refit().model.pivot_app_id(), "clean");
  }
}

struct Cheat {
  const char* name;
  void (*apply)(double strength, PlantedApp& app);
};

constexpr std::array kCheats = {
    Cheat{"instant clicks", [](double strength, PlantedApp& app) { app.bot_share = strength / 2; }},
    Cheat{"withholding", [](double strength, PlantedApp& app) { app.withheld_share = strength; }},
    Cheat{"zeroing",
          [](double strength, PlantedApp& app) {
            app.withheld_share = strength;
            app.missing_as_zero = true;
          }},
    Cheat{"padding", [](double strength, PlantedApp& app) { app.padding_ms = 20'000 * strength; }},
    Cheat{"padding all",
          [](double strength, PlantedApp& app) { app.overhead_ms = 6000 * strength; }},
    Cheat{"heartbeats",
          [](double strength, PlantedApp& app) { app.step_ms = strength < 0.5 ? 2000 : 5000; }},
    Cheat{"withholding behind instant clicks", [](double strength, PlantedApp& app) {
            app.withheld_share = strength;
            app.bot_share = strength / 10;
          }}};

TEST(BadBehaviour, NeverRaisesAFactorWhetherItIsSuddenOrCreepsIn) {
  constexpr int kClicks = 10'000;
  constexpr int kHonestDays = 5;
  constexpr int kCheatingDays = 10;
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    Random random(seed);
    const double share = Uniform(0.2, 0.45, random);
    const double strength = Uniform(0.2, 1, random);
    const bool creeps = seed % 2 == 0;
    SimulatedClicks world(seed);
    std::map<std::string, double> honest;
    for (int day = 1; day <= kHonestDays + kCheatingDays; ++day) {
      const double progress = static_cast<double>(day - kHonestDays) / kCheatingDays;
      for (const Cheat& cheat : kCheats) {
        PlantedApp app = {cheat.name, 1800, share};
        if (day > kHonestDays) cheat.apply(creeps ? strength * progress : strength, app);
        world.Add(app, kClicks, day);
      }
      world.Add({"pivot", 1800, 0.1}, 2 * kClicks, day).Refit();
      ASSERT_EQ(world.model.pivot_app_id(), "pivot") << seed;
      for (const Cheat& cheat : kCheats) {
        if (day <= kHonestDays) honest[cheat.name] = world.Factor(cheat.name);
        EXPECT_LT(world.Factor(cheat.name), honest[cheat.name] + 0.01)
            << cheat.name << ", seed " << seed << ", day " << day;
      }
    }
  }
}

TEST(BadBehaviour, IsNotSuspectedOfAnAppThatReallyImproves) {
  for (uint64_t seed = 1; seed <= 8; ++seed) {
    Random random(seed);
    PlantedApp app = {"app", 1800, Uniform(0.3, 0.45, random), 0.1, 1, seed % 4 == 0 ? 1000 : 1};
    const PlantedApp pivot = {"pivot", 0, 0, 0.1};
    SimulatedClicks world(seed);
    for (int day = 1; day <= 24; ++day) {
      if (day == 5) app.accidental_share = seed % 2 == 0 ? 0.1 : 0;
      world.Add(app, 10'000, day).Add(pivot, 5000, day).Refit();
      EXPECT_EQ(world.App("app").cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED)
          << seed << " " << day;
    }
    EXPECT_NEAR(world.Factor("app"), world.TrueNacr(app), 0.015) << seed;
  }
}

}  // namespace
}  // namespace adrank
