// What a refit of the hide half keeps of earlier logs, and what it forgets.
#include <cmath>

#include "core/base/text.h"
#include "core/model/hide_rates.h"
#include "models/fit/fit.h"
#include "models/hide/history.h"
#include "models/simulate/dwell_world.h"
#include "models/stats/inference.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::Contains;
using testing::Not;

constexpr int kAds = 200;

std::string Date(int day) {
  return FormatIsoDate(std::chrono::sys_days(std::chrono::year(2024) / 2 / 1) +
                       std::chrono::days(day));
}

double RateOf(const FittedModel& fitted, const std::string& ad) {
  const HideRates rates(fitted.model);
  return rates.Find(ad) != nullptr ? rates.Find(ad)->hide_rate() : NAN;
}

std::vector<v1::Warning::Code> CodesOf(const FittedModel& fitted) {
  std::vector<v1::Warning::Code> codes;
  for (const v1::Warning& warning : fitted.result.warnings()) codes.push_back(warning.code());
  return codes;
}

// Young users hide three times as much. Ad 0 is bad, and each ad is aimed at one age or the other.
class HideMemory : public testing::Test {
 protected:
  HideMemory() {
    for (int ad = 0; ad < kAds; ++ad) {
      truth.push_back(ad == 0 ? 0.01 : 0.001 * std::exp(Normal(0, 0.5, random)));
      drifts.push_back(Normal(0, 1, random));
    }
  }

  double TrueRate(int ad, int day) const { return truth[ad] * std::exp(drift * drifts[ad] * day); }

  // The rows of one day. An ad below `first_ad` is not shown.
  std::string Day(int day, int64_t impressions = 4000, int first_ad = 0) {
    std::string rows;
    for (int ad = first_ad; ad < kAds; ++ad) {
      for (const bool young : {false, true}) {
        const int64_t count = impressions * (young == (ad % 2 == 0) ? 9 : 1) / 10;
        rows += fmt::format(
            "{},{},{},{},{}\n", day < 0 ? "" : Date(day), ad, young ? 20 : 60, count,
            std::binomial_distribution(count, TrueRate(ad, day) * (young ? 1.5 : 0.5))(random));
      }
    }
    return rows;
  }

  FittedModel FitOn(const std::string& rows, const FitOutput& previous = {}) {
    options.hides.feedback.paths = {
        folder.Write("log.csv", "date,ad_id,age,impressions,hides\n" + rows)};
    options.context.previous = previous.model;
    options.context.history = previous.history;
    return ValueOf(Fit(options));
  }

  double ErrorOf(const FittedModel& fitted, int day) const {
    std::vector<double> squares;
    for (const v1::Ad& ad : fitted.model.ads())
      squares.push_back(
          std::pow(std::log(ad.hide_rate() / TrueRate(std::stoi(ad.ad_id()), day)), 2));
    return std::sqrt(Mean(squares));
  }

  ScratchFolder folder;
  Random random{1};
  std::vector<double> truth;
  std::vector<double> drifts;
  double drift = 0;  // The spread of the ads' daily change, in log odds.
  FitOptions options = {.context = {},
                        .clicks = {},
                        .hides = {{.paths = {}, .user_features = "age:q2"}, {}},
                        .version = ""};
};

TEST_F(HideMemory, NightlyRefitsAreAsGoodAsOneFitWhetherOrNotRatesDrift) {
  for (const double daily_change : {0.0, 0.03}) {
    drift = daily_change;
    std::string month;
    FittedModel nightly;
    for (int day = 0; day < 30; ++day) {
      const std::string rows = Day(day);
      month += rows;
      nightly = FitOn(rows, nightly);
    }
    const FittedModel whole = FitOn(month);
    // The first nights cannot know yet that rates drift, and forget too slowly.
    EXPECT_LT(ErrorOf(nightly, 30), (drift == 0 ? 1.05 : 1.1) * ErrorOf(whole, 30)) << drift;
    EXPECT_EQ(nightly.result.hides().half_life_days(), whole.result.hides().half_life_days());
    if (drift == 0) {
      EXPECT_EQ(whole.result.hides().half_life_days(), 90);
    } else {
      options.context.half_life_days = 3650;
      EXPECT_LT(ErrorOf(whole, 30), 0.7 * ErrorOf(FitOn(month), 30));
    }
  }
}

TEST_F(HideMemory, OneNewImpressionDoesNotClearAKnownBadAd) {
  for (const int first_day : {0, -2}) {  // With dates, and without.
    const FittedModel before = FitOn(Day(first_day, 200'000));
    const std::string date = first_day < 0 ? "" : Date(1);
    const FittedModel after = FitOn(date + ",0,60,1,0\n" + Day(first_day + 1, 200'000, 1), before);
    EXPECT_NEAR(RateOf(after, "0") / RateOf(before, "0"), 1, 0.03);
    EXPECT_NEAR(RateOf(after, "0"), 0.01, 0.001);
  }
}

TEST_F(HideMemory, AnAdThatIsNoLongerShownFadesTowardsTheOthersAndIsThenDropped) {
  options.context.half_life_days = 2;
  options.hides.keep_absent_fits = 2;
  const FittedModel first = FitOn(Day(0, 20'000));
  const FittedModel soon = FitOn(Day(1, 20'000, 1), first);
  const FittedModel late = FitOn(Day(30, 20'000, 1), soon);
  EXPECT_GT(RateOf(soon, "0"), 0.007);
  EXPECT_NEAR(RateOf(late, "0") / late.model.default_hide_rate(), 1, 0.1);
  const FittedModel gone = FitOn(Day(31, 20'000, 1), late);
  EXPECT_TRUE(std::isnan(RateOf(gone, "0")));
  EXPECT_EQ(gone.result.hides().dropped_ads(), 1);
  EXPECT_THAT(ValueOf(ParseHideHistory(gone.history.hides)).ad_ids(), Not(Contains("0")));
}

TEST_F(HideMemory, NoDayCountsTwice) {
  const auto counted = [](const FittedModel& fitted) {
    const v1::HideHistory history = ValueOf(ParseHideHistory(fitted.history.hides));
    return history.ad_impressions(0);
  };
  options.context.half_life_days = 1;
  const std::string first = Day(0);
  const std::string morning = Day(1, 1000);
  const std::string evening = Day(1, 3000);
  const FittedModel cut_short = FitOn(first + morning);
  EXPECT_EQ(counted(cut_short), 2000 + 1000);
  const FittedModel whole = FitOn(first + morning + evening, cut_short);
  EXPECT_EQ(counted(whole), 2000 + 4000);
  EXPECT_THAT(CodesOf(whole), Contains(v1::Warning::FEEDBACK_DAYS_REPEATED));

  options.context.analyze = true;
  const FittedModel again = FitOn(first + morning + evening, whole);
  EXPECT_EQ(counted(again), counted(whole));
  EXPECT_NEAR(RateOf(again, "7") / RateOf(whole, "7"), 1, 0.01);

  // Nothing says that a log without dates is new.
  const std::string undated = Day(-1);
  const FittedModel twice = FitOn(undated, FitOn(undated));
  EXPECT_EQ(counted(twice), 4000);
  EXPECT_THAT(CodesOf(twice), Contains(v1::Warning::FEEDBACK_UNDATED));
}

TEST_F(HideMemory, UsersThatTheNewLogLacksKeepTheirEffectAndTheirBin) {
  const FittedModel before = FitOn(Day(0, 200'000));
  const FittedModel after = FitOn(Date(1) + ",1,61,1000,1\n", before);
  const auto young_rate = [](const FittedModel& fitted) {
    FeatureValues user;
    user["age"] = "20";
    const HideRates rates(fitted.model);
    return rates.contexts().Score("", user).RateOf(*rates.Find("0"));
  };
  EXPECT_NEAR(young_rate(before), 0.015, 0.001);
  EXPECT_NEAR(young_rate(after) / young_rate(before), 1, 0.01);
}

TEST_F(HideMemory, RatesWithoutEvidenceHoldUntilTheAdHasBeenShown) {
  FittedModel packed = FitOn(Day(0, 200'000));
  packed.history = {};
  const FittedModel first = FitOn(Date(1) + ",0,60,1,0\n" + Day(1, 20'000, 1), packed);
  EXPECT_THAT(CodesOf(first), Contains(v1::Warning::NO_HIDE_HISTORY));
  const FittedModel second = FitOn(Date(2) + ",0,60,1,0\n" + Day(2, 20'000, 1), first);
  EXPECT_NEAR(RateOf(second, "0") / RateOf(packed, "0"), 1, 0.03);
  truth[0] = 0.001;
  EXPECT_NEAR(RateOf(FitOn(Day(3, 200'000), second), "0"), 0.001, 0.0002);

  // The same goes for evidence that was gathered with other user features.
  options.hides.feedback.user_features = "";
  const FittedModel other = FitOn(Date(3) + ",1,60,1,0\n", second);
  EXPECT_THAT(CodesOf(other), Contains(v1::Warning::NO_HIDE_HISTORY));
  EXPECT_NEAR(RateOf(other, "1") / RateOf(second, "1"), 1, 0.3);
}

TEST_F(HideMemory, AHistoryWhoseListsDoNotFitTogetherIsRefused) {
  const v1::HideHistory whole = ValueOf(ParseHideHistory(FitOn(Day(0)).history.hides));
  for (const auto& damage : std::vector<std::function<void(v1::HideHistory&)>>{
           [](auto& history) { history.add_ad_ids("one too many"); },
           [](auto& history) { history.mutable_terms(0)->set_factors(0, 9); },
           [](auto& history) { history.mutable_terms(0)->add_hides(1); },
           [](auto& history) { history.set_user_keys(0, "no NUL"); }}) {
    v1::HideHistory history = whole;
    damage(history);
    EXPECT_THAT(Outcome(ParseHideHistory(history.SerializeAsString())),
                testing::HasSubstr("malformed"));
  }
}

}  // namespace
}  // namespace adrank
