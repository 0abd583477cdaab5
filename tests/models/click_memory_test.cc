// What one fit of the click half carries to the next.
#include "models/dwell/click_memory.h"

#include "bench/simulated_clicks.h"
#include "core/base/json.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

PlantedApp Good() { return {"good", 1800, 0.04}; }
PlantedApp Dirty() { return {"dirty", 1800, 0.35}; }

// Draws each day's clicks once, so that they can be given to any fit.
class Days {
 public:
  explicit Days(int count) : rows_(count + 1) {
    SimulatedClicks world(1);
    for (int day = 1; day <= count; ++day) {
      world.watcher = [&](const ClickRow& row) {
        rows_[day].push_back(
            {row.app_id == "good" ? "good" : "dirty", "1", row.dwell_ms, 1, "", row.date});
      };
      world.Add(Good(), kClicks, day).Add({"dirty", 1800, 0.2 + 0.01 * day}, kClicks, day);
    }
  }

  SimulatedClicks& Refit(SimulatedClicks& world, int first, int last, size_t every = 1) const {
    for (int day = first; day <= last; ++day) {
      for (size_t i = 0; i < rows_[day].size(); i += every) world.Add(rows_[day][i]);
    }
    return world.Refit();
  }

  static constexpr int kClicks = 3000;

 private:
  std::vector<std::vector<ClickRow>> rows_;
};

void ExpectSameCounts(const SimulatedClicks& a, const SimulatedClicks& b) {
  for (int app = 0; app < 2; ++app) {
    const DwellTally ours = Recalled(a.history.apps(app)).all;
    const DwellTally theirs = Recalled(b.history.apps(app)).all;
    for (int slot = 0; slot < DwellTally::kSlots; ++slot)
      EXPECT_NEAR(ours.slots[slot], theirs.slots[slot], 0.01) << slot;
    EXPECT_NEAR(ours.precision(), theirs.precision(), 1e-4);
  }
  EXPECT_NEAR(a.Factor("dirty"), b.Factor("dirty"), 0.001);
}

TEST(Memory, DailyLogsOverlappingWindowsAndPartDaysAllEndAsOneFitOfTheWhole) {
  const Days days(30);
  SimulatedClicks whole(1), daily(1), windows(1), halves(1);
  days.Refit(whole, 1, 30);
  for (int day = 1; day <= 30; ++day) {
    days.Refit(daily, day, day);
    days.Refit(windows, std::max(1, day - 6), day);
    days.Refit(days.Refit(days.Refit(halves, day, day, 2), day, day), day, day, 3);
  }
  for (const SimulatedClicks* world : {&daily, &windows, &halves}) ExpectSameCounts(*world, whole);
  EXPECT_EQ(windows.result.already_counted_clicks(), 6 * 2 * Days::kClicks);
}

TEST(Memory, ADayThatWasMissedCanBeAddedLater) {
  const Days days(10);
  SimulatedClicks whole(1), late(1);
  days.Refit(whole, 1, 10);
  days.Refit(days.Refit(days.Refit(late, 1, 8), 10, 10), 9, 9);
  ExpectSameCounts(late, whole);
}

TEST(Memory, ARepeatedRunChangesNothingWithOrWithoutDates) {
  for (const bool dated : {true, false}) {
    SimulatedClicks world(1);
    for (int day = 1; day <= 3; ++day) {
      const int date = dated ? day : 0;
      PlantedApp cheat = {
          .app_id = "cheat", .accidental_share = 0.4, .withheld_share = day < 3 ? 0 : 0.3};
      world.Add(Good(), 8000, date).Add(Dirty(), 8000, date).Add(cheat, 8000, date).Refit();
      const std::string once = ToJson(world.model) + ToJson(world.history);
      EXPECT_EQ(
          std::ranges::count(world.warnings, v1::Warning::CLICKS_WITHOUT_DATES, &v1::Warning::code),
          !dated && day > 1 ? 1 : 0);
      world.Refit();
      EXPECT_EQ(ToJson(world.model) + ToJson(world.history), once);
      EXPECT_EQ(world.warnings[0].code(), v1::Warning::CLICKS_ALREADY_COUNTED);
    }
    EXPECT_EQ(world.App("cheat").cannot_tell(), v1::UNMEASURED_ABOVE_PAST);
  }
}

TEST(Memory, ADayHasHalfItsWeightAfterTheHalfLifeUnlessLittleWouldBeLeft) {
  SimulatedClicks world(1);
  for (const int day : {1, 7}) {
    world.Add({"large", "1", 9001, 100'000, "", SimulatedClicks::DateOf(day)});
    world.Add({"small", "1", 9001, 3000, "", SimulatedClicks::DateOf(day)})
        .Refit({.half_life_days = 3});
  }
  EXPECT_NEAR(Recalled(world.history.apps(0)).past.clicks(), 25'000, 0.1);
  EXPECT_NEAR(Recalled(world.history.apps(1)).past.clicks(), 3000, 0.1);
}

TEST(Memory, OneClickDatedFarAheadDoesNotAgeTheRestOrBlockTheNextDay) {
  SimulatedClicks world(1);
  world.Add(Dirty(), 20'000, 1).Add(Dirty(), 1, 20'000).Refit();
  EXPECT_NEAR(Recalled(world.history.apps(0)).all.clicks(), 20'001, 0.1);
  EXPECT_EQ(world.Add(Dirty(), 20'000, 2).Refit().result.already_counted_clicks(), 0);
}

TEST(Memory, FactorsAreSteadyInASteadyWorldAndFollowAJumpWithinAWeek) {
  const PlantedApp jumped = {"jumps", 1800, 0.3};
  SimulatedClicks world(1);
  std::vector<double> steady;
  double before = 0;
  for (int day = 1; day <= 30; ++day) {
    if (day == 24) before = world.Factor("jumps");
    world.Add(Good(), 10'000, day)
        .Add(Dirty(), 10'000, day)
        .Add(day < 24 ? PlantedApp{"jumps", 1800, 0.1} : jumped, 10'000, day)
        .Refit();
    steady.push_back(world.Factor("dirty"));
    EXPECT_TRUE(world.warnings.empty()) << day;
  }
  EXPECT_LT(std::ranges::max(steady) - std::ranges::min(steady), 0.02);
  EXPECT_GT(
      (before - world.Factor("jumps")) / (before - world.TrueNacr(jumped) / world.TrueNacr(Good())),
      0.6);
}

TEST(Memory, AQuietDayLeavesTheTermsAlmostUnchangedEvenAfterAModelWithoutAHistory) {
  for (const bool with_history : {true, false}) {
    SimulatedClicks world(1);
    const double factor =
        world.Add(Good(), 30'000, 1).Add(Dirty(), 30'000, 1).Fit().Factor("dirty");
    if (!with_history) world.history.Clear();
    for (int day = 2; day <= 40; ++day) {
      const int clicks = day <= 20 ? 30 : 600;
      world.Add(Good(), clicks, day).Add(Dirty(), clicks, day).Refit();
      EXPECT_NEAR(world.Factor("dirty"), factor, day <= 20 ? 0.015 : 0.03) << day;
      EXPECT_NEAR(world.App("dirty").threshold_ms(), 1800, 100) << day;
      EXPECT_EQ(world.model.pivot_app_id(), "good") << day;
    }
    EXPECT_FALSE(world.history.apps(0).has_trusted());
  }
}

TEST(Memory, AnAppThatIsAbsentKeepsItsTermsAndStaysThePivot) {
  SimulatedClicks world(1);
  const v1::App dirty = world.Add(Good(), 30'000, 1).Add(Dirty(), 10'000, 1).Fit().App("dirty");
  world.Add({"new", 1800, 0.4}, 30'000, 2).Refit();
  EXPECT_EQ(world.model.pivot_app_id(), "good");
  EXPECT_NEAR(world.Factor("new"), 0.8 / 0.98, 0.015);
  EXPECT_EQ(ToJson(world.App("dirty")), ToJson(dirty));
  EXPECT_EQ(world.result.carried_apps(), 2);
}

TEST(CannotTell, KeepsTheLastTrustworthyTermsUntilTheDwellRecoversOrIsVouchedFor) {
  SimulatedClicks world(1);
  const auto night = [&](int day, double unmeasured_share, const ClickFitOptions& options = {}) {
    return world.Add(Good(), 10'000, day)
        .Add({"app", 1800, 0.35, unmeasured_share}, 10'000, day)
        .Refit(options)
        .App("app");
  };
  const v1::App trusted = night(1, 0);
  for (int day = 2; day <= 12; ++day) {
    const v1::App app = night(day, 0.6);
    EXPECT_NE(app.cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED) << day;
    EXPECT_EQ(app.discount_factor(), trusted.discount_factor());
    EXPECT_EQ(app.threshold_ms(), trusted.threshold_ms());
    EXPECT_NEAR(app.statistics().unmeasured_share(), 0.6, 0.02);
  }
  const v1::App vouched_for = night(13, 0.6, {.trusted_apps = {"app"}});
  EXPECT_EQ(vouched_for.cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED);
  EXPECT_NE(vouched_for.discount_factor(), trusted.discount_factor());
  EXPECT_EQ(night(14, 0.6).cannot_tell(), v1::UNMEASURED_ABOVE_PEERS);
  for (int day = 15; day < 24; ++day) night(day, 0);
  EXPECT_EQ(night(24, 0).cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED);
  EXPECT_THAT(Outcome(world.TryRefit({.trusted_apps = {"typo"}})), testing::HasSubstr("typo"));
}

TEST(CannotTell, AnAppThatStartsToAddAConstantKeepsItsFactorUntilTheNewBumpStandsAlone) {
  SimulatedClicks world(1);
  PlantedApp app = Dirty();
  for (int day = 1; day <= 32; ++day) {
    if (day == 6) app.overhead_ms = 3500;
    world.Add(Good(), 10'000, day).Add(app, 10'000, day).Refit();
    EXPECT_NEAR(world.Factor("dirty"), world.TrueNacr(app) / world.TrueNacr(Good()), 0.03) << day;
  }
  EXPECT_EQ(world.App("dirty").cannot_tell(), v1::CANNOT_TELL_CAUSE_UNSPECIFIED);
  EXPECT_NEAR(world.App("dirty").threshold_ms(), 5300, 100);
}

TEST(Memory, AHistoryWithACountThatMakesNoSenseIsRefused) {
  SimulatedClicks world(1);
  v1::ClickHistory history = world.Add(Good(), 100).Fit().history;
  EXPECT_EQ(Outcome(ParseClickHistory(history.SerializeAsString())), "OK");
  history.mutable_apps(0)->mutable_segments(0)->mutable_newest()->mutable_slots()->back() = '\xff';
  EXPECT_THAT(Outcome(ParseClickHistory(history.SerializeAsString())),
              testing::HasSubstr("corrupt"));
}

// A model file holds counts by slot, so these may not change without a new format.
TEST(Memory, TheSlotsOfATallyMeanWhatFormat2Says) {
  EXPECT_EQ(DwellEdgesMs().size(), 120);
  EXPECT_EQ(std::reduce(DwellEdgesMs().begin(), DwellEdgesMs().end()), 7'074'566);
  EXPECT_EQ(DwellTally::kUnmeasuredSlot, 128);
  EXPECT_EQ(DwellTally::StepSlotOf(150), 129);
  EXPECT_EQ(DwellTally::StepSlotOf(2500), 133);
  EXPECT_EQ(DwellTally::StepSlotOf(9000), 142);
}

}  // namespace
}  // namespace adrank
