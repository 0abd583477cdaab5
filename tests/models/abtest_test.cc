#include "models/abtest/abtest.h"

#include <cmath>
#include <random>

#include "tests/support/testing.h"

namespace adrank {
namespace {

using Result = v1::AbTestResult;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Result> Compare(const std::string& log, AbTestOptions options = {}) {
  const ScratchFolder folder;
  options.paths = {folder.Write("log.csv", log)};
  return RunAbTest(options);
}

std::vector<v1::Warning::Code> CodesOf(const Result& result) {
  std::vector<v1::Warning::Code> codes;
  for (const v1::Warning& warning : result.warnings()) codes.push_back(warning.code());
  return codes;
}

const std::string only_totals =
    "bucket,impressions,clicks,hides,revenue_micros\n"
    "control,5000,100,30,9000000\ncontrol,5000,100,30,11000000\n"
    "b,5000,120,20,11000000\nb,5000,120,20,13000000\n";

TEST(AbTest, OnTotalsIsThePapersTestAndSaysWhatItAssumes) {
  const Result two = ValueOf(Compare(only_totals));
  EXPECT_THAT(CodesOf(two), ElementsAre(v1::Warning::IMPRESSIONS_ASSUMED_INDEPENDENT));
  // z = 0.004 / sqrt(0.022 x 0.978 x 2 / 10000) = 1.928; the interval is 1.2 x exp(+-1.96 x
  // 0.0947).
  const Result::Comparison& ctr = two.comparisons(0);
  EXPECT_NEAR(ctr.lift().value(), 0.2, 1e-12);
  EXPECT_NEAR(ctr.lift().lower(), -0.0033, 1e-4);
  EXPECT_NEAR(ctr.lift().upper(), 0.4447, 1e-4);
  EXPECT_NEAR(ctr.p(), 0.054, 1e-3);
  // t = 2 / sqrt(2) on 2 degrees of freedom.
  EXPECT_NEAR(two.comparisons(2).value(), 2.4, 1e-12);
  EXPECT_NEAR(two.comparisons(2).p(), 1 - 1 / std::sqrt(2), 1e-9);

  const Result one = ValueOf(Compare(only_totals, {.paths = {}, .one_tailed = true}));
  EXPECT_NEAR(one.comparisons(0).p(), 0.027, 1e-3);
  EXPECT_NEAR(one.comparisons(1).p(), 0.022, 1e-3);
}

// A few users have most impressions, and fewer still do most of the hiding.
TEST(AbTest, OfHeavyTailedUsersIsSignificantByChanceOneTimeInTwenty) {
  constexpr int kTests = 600;
  std::mt19937_64 random(1);
  std::vector<std::string> users;
  for (int user = 1; user <= 1500; ++user) {
    const auto impressions =
        static_cast<int>(std::ceil(std::lognormal_distribution(4.0, 1.1)(random)));
    const auto events = [&](double shape, double mean) {
      const double rate = std::min(1.0, std::gamma_distribution(shape, mean / shape)(random));
      return std::binomial_distribution(impressions, rate)(random);
    };
    const int clicks = events(0.8, 0.02);
    users.push_back(fmt::format(",{},{},{},{},{:.0f}\n", user, impressions, clicks,
                                events(0.1, 0.002),
                                clicks * std::lognormal_distribution(13.0, 0.3)(random)));
  }
  std::array<double, 3> significant = {};
  double significant_by_impression = 0;
  int split_alarms = 0;
  for (int test = 0; test < kTests; ++test) {
    std::string log = "bucket,user_id,impressions,clicks,hides,revenue_micros\n";
    for (const std::string& user : users) log += (random() % 2 == 0 ? "a" : "b") + user;
    const Result result = ValueOf(Compare(log));
    for (int i = 0; i < 3; ++i)
      significant[i] += result.comparisons(i).p() < 0.05 ? 1.0 / kTests : 0;
    split_alarms += result.warnings_size();
    if (test % 10 == 0 &&
        ValueOf(Compare(log, {.paths = {}, .unit = Result::IMPRESSION})).comparisons(0).p() < 0.05)
      significant_by_impression += 10.0 / kTests;
  }
  RecordProperty("significant",
                 fmt::format("{:.3f} {:.3f} {:.3f}, by impression {:.2f}", significant[0],
                             significant[1], significant[2], significant_by_impression));
  EXPECT_THAT(significant, testing::Each(testing::DoubleNear(0.05, 0.02)));
  EXPECT_GT(significant_by_impression, 0.2);
  EXPECT_LE(split_alarms, 3);
}

TEST(AbTest, AUsersRowsAreOneUnitHoweverTheyAreCut) {
  std::string by_impression = "bucket,user_id,clicked\n";
  std::string by_user = "bucket,impressions,clicks\n";
  for (int user = 1; user <= 40; ++user) {
    const char bucket = user % 2 == 0 ? 'a' : 'b';
    const int clicks = user % 5 == 0 ? user : 0;
    for (int i = 0; i < user; ++i)
      by_impression += fmt::format("{},u{},{:d}\n", bucket, user, i < clicks);
    by_user += fmt::format("{},{},{}\n", bucket, user, clicks);
  }
  const Result users = ValueOf(Compare(by_impression));
  const Result rows = ValueOf(Compare(by_user));
  EXPECT_EQ(users.unit(), Result::USER);
  EXPECT_EQ(rows.unit(), Result::ROW);
  EXPECT_NEAR(users.comparisons(0).p(), rows.comparisons(0).p(), 1e-12);
  EXPECT_EQ(users.buckets(0).units(), 20);

  // An id that stands for all anonymous users is no user.
  EXPECT_THAT(CodesOf(ValueOf(Compare(by_impression + "a,0,0\nb,0,0\n"))), ElementsAre());
  EXPECT_THAT(CodesOf(ValueOf(Compare(by_impression + "a,u1,0\n"))),
              ElementsAre(v1::Warning::USERS_IN_SEVERAL_BUCKETS));
}

TEST(AbTest, ChecksTheSplit) {
  std::string log = "bucket,user_id,clicked\n";
  for (int user = 1; user <= 10'000; ++user)
    log += fmt::format("{},{},{:d}\n", user <= 5300 ? "a" : "b", user, user % 9 == 0);
  const Result equal = ValueOf(Compare(log));
  ASSERT_THAT(CodesOf(equal), ElementsAre(v1::Warning::SPLIT_UNEVEN));
  EXPECT_NEAR(equal.split_p(), std::erfc(6 / std::sqrt(2)), 1e-12);
  EXPECT_THAT(CodesOf(ValueOf(Compare(log, {.paths = {}, .split = {{"a", 53}, {"b", 47}}}))),
              ElementsAre());
  EXPECT_THAT(Outcome(Compare(log, {.paths = {}, .split = {{"a", 1}}})),
              HasSubstr("--split must give a share for each"));
}

TEST(AbTest, TakesADayWithLateClicksAndRefusesImpossibleTotals) {
  const std::string header = "bucket,impressions,clicks\n";
  const Result late =
      ValueOf(Compare(header + "control,50000,1000\ncontrol,0,3\ntrial,50000,1100\ntrial,0,2\n"));
  EXPECT_DOUBLE_EQ(late.comparisons(0).control_value(), 0.02006);
  EXPECT_DOUBLE_EQ(late.comparisons(0).value(), 0.02204);
  EXPECT_THAT(Outcome(Compare(header + "a,10,500\nb,11,500\n")), HasSubstr("swapped"));
  EXPECT_THAT(Outcome(Compare("bucket,clicks\na,3\nb,1\n")),
              HasSubstr("needs a column impressions"));
  EXPECT_THAT(Outcome(Compare(only_totals + "CONTROL,1,1,0,0\n")),
              HasSubstr("--control must name"));
  EXPECT_THAT(Outcome(Compare(only_totals, {.paths = {}, .unit = Result::USER})),
              HasSubstr("user_id"));
  EXPECT_FALSE(ValueOf(Compare(header + "a,10,0\nb,10,0\n")).comparisons(0).has_p());
}

}  // namespace
}  // namespace adrank
