#include "models/hide/hide_fit.h"

#include <bit>
#include <cmath>
#include <map>

#include "core/base/file.h"
#include "core/model/hide_rates.h"
#include "core/model/model_check.h"
#include "models/hide/feedback_log.h"
#include "models/hide/findings.h"
#include "models/simulate/simulate.h"
#include "models/stats/inference.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::HasSubstr;

constexpr std::array kEstimators = {HideModel::kUncorrected, HideModel::kTwoStage,
                                    HideModel::kJoint};

// The server's view of a fit.
struct Served {
  Served(const Feedback& feedback, const HideFit& fit)
      : feedback(feedback), rates([&] {
          v1::Model model;
          fit.AddTo(feedback, model);
          return model;
        }()) {}

  // With the user factors for which `given(factor)` holds. A bin stands for a number in it.
  template <typename Given>
  Impression For(size_t context, Given given) const {
    FeatureValues user;
    for (const int i : feedback.table.FactorsOn(Side::kContext)) {
      const Feature& feature = feedback.features[i];
      const Factor& factor = feedback.table.factors[i];
      std::string level = factor.levels[factor.level_of[context]];
      if (feature.binned() && level != kUnknownLevel)
        level = level == "0" ? "0" : fmt::format("{}", feature.edges->at(std::stoi(level) - 1));
      if (given(factor)) user[factor.name] = level;
    }
    return rates.contexts().Score("", user);
  }

  const KnownAd& Ad(size_t ad) const { return *rates.Find(feedback.ad_ids[ad]); }

  const Feedback& feedback;
  const HideRates rates;
};

class HideFits : public testing::Test {
 protected:
  void SimulateWorld(const HideWorldOptions& world) {
    ASSERT_EQ(Outcome(Simulate({.clicks = 0, .impressions = 0, .auctions = 0, .hides = world},
                               folder.Path(""))),
              "OK");
    feedback = ValueOf(ReadFeedback({{folder.Path("feedback.csv")},
                                     {folder.Path("ads.csv")},
                                     HideWorld::kUserFeatures,
                                     HideWorld::kAdFeatures},
                                    {}));
    truth.clear();
    for (auto& row : ReadPlainCsv(folder.Path("truth_ads.csv")))
      truth.push_back(std::stod(row["hide_rate"]));
  }

  absl::Status Read(const std::string& log, const std::string& user_features,
                    const std::string& ad_features = "") {
    ADRANK_ASSIGN_OR_RETURN(
        feedback,
        ReadFeedback({{folder.Write("log.csv", log)}, {}, user_features, ad_features}, {}));
    return absl::OkStatus();
  }

  HideFit Fit(const HideOptions& options = {}) const {
    return ValueOf(FitHideRates(feedback, options));
  }

  // The spread of ln(estimate / truth).
  double ErrorOf(const HideOptions& options) const {
    std::vector<double> errors = Fit(options).rates;
    for (size_t i = 0; i < errors.size(); ++i) errors[i] = std::log(errors[i] / truth[i]);
    const double mean = Mean(errors);
    for (double& error : errors) error = std::pow(error - mean, 2);
    return std::sqrt(Mean(errors));
  }

  ScratchFolder folder;
  Feedback feedback;
  std::vector<double> truth;
};

TEST_F(HideFits, EachCorrectionRemovesErrorAndJointIsCalibrated) {
  SimulateWorld({.ads = 400, .targeting = 1});
  EXPECT_LT(ErrorOf({HideModel::kTwoStage}), ErrorOf({HideModel::kUncorrected}));
  EXPECT_LT(ErrorOf({}), 0.4 * ErrorOf({HideModel::kTwoStage}));
  EXPECT_LT(ErrorOf({}), 0.6 * ErrorOf({HideModel::kJoint, "1", "category+format+spam"}));
  EXPECT_NEAR(Mean(Fit().rates) / Mean(truth), 1, 0.02);
}

TEST_F(HideFits, JointIsNoWorseWithFewHidesOrWithNothingToCorrect) {
  for (const HideWorldOptions& world :
       {HideWorldOptions{.hides_per_ad = 0.5}, {.ads = 400, .targeting = 0, .unexplained = 0}}) {
    SimulateWorld(world);
    EXPECT_LT(ErrorOf({}), 1.02 * ErrorOf({HideModel::kTwoStage}));
  }
}

TEST_F(HideFits, JointSelectsAPlantedInteractionAndAveragesOverIt) {
  SimulateWorld({.ads = 400, .interaction = 0.4});
  const HideFit fit = Fit();
  EXPECT_THAT(feedback.table.FormulaOf(fit.model.selection.fit.term_list()),
              HasSubstr("interest:category"));
  EXPECT_NEAR(Mean(fit.rates) / Mean(truth), 1, 0.02);
  EXPECT_LT(ErrorOf({}), ErrorOf({HideModel::kJoint, "", "category+format+spam"}));
}

TEST_F(HideFits, TheServerScoresANewAdLikeAnAdOfTheTableThatWasNeverShown) {
  SimulateWorld({.ads = 200, .interaction = 0.4});
  folder.Write("ads.csv", ValueOf(ReadFile(folder.Path("ads.csv"))) + "unshown,loans,video,0.83\n");
  feedback = ValueOf(ReadFeedback({{folder.Path("feedback.csv")},
                                   {folder.Path("ads.csv")},
                                   HideWorld::kUserFeatures,
                                   HideWorld::kAdFeatures},
                                  {}));
  for (const HideModel estimator : kEstimators) {
    const HideFit fit = Fit({estimator, "", "category:format+spam"});
    const auto ad = FromJson<v1::NewAd>(
        R"({"features": {"category": "loans", "format": "video", "spam": "0.83"}})");
    const FeatureScorer scorer(fit.feature_model);
    EXPECT_NEAR(scorer.HideRate(scorer.LevelsOf(ad).value()) / fit.rates.back(), 1, 1e-6);
  }
}

TEST_F(HideFits, TheServerGivesTheRegressionsRateInFullContextAndAMeanInAnyOther) {
  SimulateWorld(
      {.ads = 60, .hides_per_ad = 2000, .interaction = 0.4, .user_spread = 1, .app_spread = 0.7});
  const HideFit fit = Fit(
      {HideModel::kJoint, "age:interest+ad_clicks+age:app_id", "format+spam+interest:category"});
  const Scorer regression(fit.model.selection.fit, feedback.table);
  const Served served(feedback, fit);
  for (size_t user = 0; user < feedback.users.size(); user += 7) {
    const Impression impression = served.For(user, [](const Factor&) { return true; });
    for (size_t ad = 0; ad < feedback.ads.size(); ++ad)
      ASSERT_NEAR(impression.RateOf(served.Ad(ad)) / regression.Rate(user, ad), 1,
                  0.05);  // The worst ads are not rare.
  }

  // With the app and any other features, the rate is about the mean over the users who have those
  // values, though targeting makes age, interest and ad_clicks go together.
  const Factor& apps = feedback.table.factors[3];
  // Each bit of `others` stands for one of those three.
  for (unsigned others = 0; others < 0b111; ++others) {
    const auto given = [&](const Factor& factor) {
      return &factor == &apps || (others >> (&factor - feedback.table.factors.data()) & 1) != 0;
    };
    // The true hides count as trials, and the served ones as successes.
    std::map<std::vector<int>, Totals> by_values;
    std::vector<Totals> by_app(apps.levels.size());
    for (size_t user = 0; user < feedback.users.size(); ++user) {
      std::vector<int> values;
      for (const Factor& factor : std::span(feedback.table.factors).first(4))
        values.push_back(given(factor) ? factor.level_of[user] : -1);
      const Impression impression = served.For(user, given);
      for (size_t ad = 0; ad < feedback.ads.size(); ++ad) {
        for (Totals* sum : {&by_values[values], &by_app[apps.level_of[user]]}) {
          sum->Add({regression.Rate(user, ad), impression.RateOf(served.Ad(ad))},
                   feedback.users[user].trials);
        }
      }
    }
    Totals squared_error;
    for (const auto& [values, sum] : by_values)
      squared_error.Add({1, std::pow(std::log(sum.rate()), 2)}, sum.trials);
    EXPECT_LT(std::sqrt(squared_error.rate()), std::popcount(others) < 2 ? 0.05 : 0.1) << others;
    for (const Totals& app : by_app)
      EXPECT_NEAR(app.rate(), 1, others == 0 ? 0.02 : 0.06) << others;
  }
}

TEST_F(HideFits, AnAppWhoseUsersHideMoreCostsMoreEvenIfTheAppItselfDoesNot) {
  std::string log = "ad_id,app_id,age,impressions,hides\n";
  for (int ad = 0; ad < 5; ++ad) {
    log += fmt::format(
        "{0},games,young,900000,9000\n{0},games,old,100000,100\n{0},news,young,100000,1000\n{0},"
        "news,old,900000,900\n",
        ad);
  }
  ASSERT_EQ(Outcome(Read(log, "age")), "OK");
  const Served served(feedback, Fit());
  const auto rate = [&](std::string_view app, const char* age) {
    FeatureValues user;
    if (age != nullptr) user["age"] = age;
    return served.rates.contexts().Score(app, user).RateOf(served.Ad(0));
  };
  EXPECT_NEAR(rate("games", nullptr), 0.0091, 1e-5);
  EXPECT_NEAR(rate("news", nullptr), 0.0019, 1e-5);
  EXPECT_NEAR(rate("", nullptr), 0.0055, 1e-5);
  EXPECT_NEAR(rate("news", "young"), 0.01, 1e-5);
  EXPECT_NEAR(rate("", "old"), 0.001, 1e-5);
}

TEST_F(HideFits, ANewAdInheritsFromItsAdvertiserHoweverManyThereAre) {
  constexpr int kAdvertisers = 3000;
  Random random(1);
  std::string log = "ad_id,advertiser,impressions,hides\n";
  std::vector<double> scores;
  for (int advertiser = 0; advertiser < kAdvertisers; ++advertiser) {
    scores.push_back(Normal(-7, 0.55, random));
    for (int ad = 0; ad < 4; ++ad) {
      log += fmt::format(
          "{}-{},{},20000,{}\n", advertiser, ad,
          ad == 0 && advertiser < 9 ? "" : std::to_string(advertiser),
          std::binomial_distribution(20'000, Logistic(Normal(scores.back(), 0.4, random)))(random));
    }
  }
  feedback = ValueOf(
      ReadFeedback({.paths = {folder.Write("log.csv", log)}, .ad_groups = "advertiser"}, {}));
  const FeatureScorer scorer(Fit().feature_model);
  Totals ratio;
  std::vector<double> errors;
  for (int advertiser = 0; advertiser < kAdvertisers; ++advertiser) {
    v1::NewAd ad;
    (*ad.mutable_features())["advertiser"] = std::to_string(advertiser);
    const double rate = scorer.HideRate(scorer.LevelsOf(ad).value());
    const double expected = Logistic(scores[advertiser] + 0.4 * 0.4 / 2);
    ratio.Add({expected, rate});
    errors.push_back(std::pow(std::log(rate / expected), 2));
  }
  // With four ads of 20 hides each, the best that can be done is 0.21.
  EXPECT_LT(std::sqrt(Mean(errors)), 0.23);
  EXPECT_NEAR(ratio.rate(), 1, 0.02);
}

TEST_F(HideFits, AValueThatOnlyTheAdTableHasIsRatedAsTheWorst) {
  feedback = ValueOf(ReadFeedback(
      {{folder.Write(
           "log.csv",
           "ad_id,impressions,hides\n1,100000,900\n2,100000,880\n3,100000,50\n4,100000,55\n")},
       {folder.Write("ads.csv",
                     "ad_id,topic\n1,dating\n2,dating\n3,food\n4,food\n5,dating\n6,DATlNG\n")},
       "",
       "topic"},
      {}));
  for (const HideModel estimator : kEstimators) {
    const std::vector<double> rates = Fit({estimator}).rates;
    EXPECT_EQ(rates[5], rates[4]);
    EXPECT_GT(rates[5], 0.007);
  }
}

TEST_F(HideFits, AUserTableGivesTheModelThatItsColumnsWouldInTheLog) {
  Random random(1);
  std::string users = "user_id,age,visits\n";
  std::string plain = "ad_id,user_id,app_id,hidden\n";
  std::string joined = "ad_id,user_id,app_id,hidden,age,visits\n";
  for (int user = 1; user <= 300; ++user) {
    const std::string values =
        user > 290 ? ","
                   : fmt::format("{},{}", user % 3, user % 7 == 0 ? "" : std::to_string(user));
    if (user <= 290) users += fmt::format("{},{}\n", user, values);
    for (int ad = 0; ad < 1 + user % 9; ++ad) {
      const std::string row = fmt::format("{},{},app{},{:d}", ad, user, random() % 2,
                                          Happens(0.05 * (1 + user % 3), random));
      plain += row + "\n";
      joined += fmt::format("{},{}\n", row, values);
    }
  }
  ASSERT_EQ(Outcome(Read(joined, "age,visits:q4")), "OK");
  const HideFit expected = Fit();
  FeedbackInput input = {.paths = {folder.Write("plain.csv", plain)},
                         .user_features = "age,visits:q4",
                         .user_table_paths = {folder.Write("users.csv", users)}};
  feedback = ValueOf(ReadFeedback(input, {}));
  EXPECT_EQ(Fit().rates, expected.rates);
  EXPECT_EQ(ToJson(Fit().feature_model), ToJson(expected.feature_model));
  EXPECT_EQ(feedback.impressions_without_user, 49);

  folder.Write("users.csv", "user_id,age,visits\nnobody,1,1\n");
  EXPECT_THAT(Outcome(ReadFeedback(input, {})), HasSubstr("no user of the feedback log"));
  folder.Write("users.csv", "user_id,age,visits\n1,1,1\n1,2,1\n");
  EXPECT_THAT(Outcome(ReadFeedback(input, {})), HasSubstr("users.csv:3: column age: user \"1\""));
}

TEST_F(HideFits, DoNotDependOnWhatLevelsAreCalled) {
  const auto rates = [&](const char* young, const char* old, const char* calm, const char* loud,
                         HideModel estimator) {
    EXPECT_EQ(Outcome(Read(fmt::format("ad_id,age,style,impressions,hides\n1,{0},{2},9000,30\n1,{1}"
                                       ",{2},1000,1\n2,{0},{3},500,9\n2,{1},{3},7000,25\n"
                                       "3,{0},{2},800,2\n3,{1},{2},900,0\n",
                                       young, old, calm, loud),
                           "age", "style")),
              "OK");
    return Fit({estimator}).rates;
  };
  for (const HideModel estimator : kEstimators) {
    EXPECT_THAT(
        rates("a", "b", "c", "d", estimator),
        testing::Pointwise(testing::DoubleNear(1e-9), rates("z", "y", "x", "w", estimator)));
  }
}

TEST_F(HideFits, AFeatureThatIsOnlyItsTargetingStaysFiniteAndIsNamed) {
  ASSERT_EQ(Outcome(Read("ad_id,age,style,impressions,hides\n1,young,loud,9000,90\n2,old,calm,9000,"
                         "9\n3,old,calm,9000,12\n",
                         "age", "style")),
            "OK");
  for (const HideModel estimator : {HideModel::kTwoStage, HideModel::kJoint}) {
    const HideFit fit = Fit({estimator});
    Warnings warnings;
    WarnOfHideFit(feedback, fit, {estimator}, warnings);
    ASSERT_EQ(warnings.size(), 1);
    EXPECT_EQ(warnings[0].code(), v1::Warning::FEATURE_CONFOUNDED);
    EXPECT_EQ(warnings[0].subject(), "style");
    EXPECT_THAT(fit.rates, testing::Each(testing::AllOf(testing::Gt(1e-4), testing::Lt(0.02))));
  }
}

TEST_F(HideFits, ALogWithNoHidesOrOnlyHidesStillGivesAValidModel) {
  for (const char* log :
       {"ad_id,age,style,hidden\n1,a,x,0\n2,b,y,0\n", "ad_id,age,style,hidden\n1,a,x,1\n"}) {
    ASSERT_EQ(Outcome(Read(log, "age", "style")), "OK");
    for (const HideModel estimator : kEstimators) {
      auto model = FromJson<v1::Model>(R"({"version": "v", "default_threshold_ms": 0})");
      Fit({estimator}).AddTo(feedback, model);
      EXPECT_EQ(Outcome(CheckModel(model)), "OK");
    }
  }
}

TEST_F(HideFits, AUsersHidesOfOneAdCountOnce) {
  ASSERT_EQ(Outcome(Read("ad_id,user_id,app_id,hidden\n1,u,news,yes\n1,u,mail,yes\n1,u,mail,yes\n1,"
                         "v,news,no\n2,u,news,yes\n2,,news,yes\n2,,news,yes\n",
                         "")),
            "OK");
  const std::vector<Totals> ads = TotalsBy(feedback.table, Side::kItem);
  EXPECT_EQ(ads[0].trials, 4);
  EXPECT_DOUBLE_EQ(ads[0].successes, 1);
  EXPECT_DOUBLE_EQ(ads[1].successes, 3);
  EXPECT_EQ(feedback.table.factors.at(0).name, "app_id");
}

TEST_F(HideFits, AWrongLogSaysWhatIsWrong) {
  EXPECT_THAT(Outcome(Read("ad_id,impressions,hides\n1,2,3\n", "")),
              HasSubstr("log.csv:2: column hides: \"3\" is above the row's 2 impressions"));
  EXPECT_THAT(Outcome(Read("ad_id,impressions,hidden\n1,20,1\n", "")),
              HasSubstr("stands beside hidden"));
  EXPECT_THAT(Outcome(Read("ad_id,hides\n1,1\n", "")), HasSubstr("needs a column impressions"));
  EXPECT_THAT(Outcome(Read("ad_id,style,hidden\n1,x,0\n1,y,0\n", "", "style")),
              testing::ContainsRegex(
                  "log.csv:3: column style: ad \"1\" has \"y\" here but \"x\" at .*log.csv:2"));
  EXPECT_THAT(Outcome(Read("ad_id,n,hidden\n1,many,0\n", "n:log5")),
              HasSubstr("column n: \"many\" is not a number"));
  EXPECT_THAT(Outcome(Read("ad_id,hidden\n1,0\n", "n:x5")), HasSubstr("NAME:logN"));
  std::string ids = "ad_id,who,hidden\n";
  for (size_t i = 0; i <= kMaxLevels; ++i) ids += fmt::format("1,{},0\n", i);
  EXPECT_THAT(Outcome(Read(ids, "who")), HasSubstr("more than 100000 values"));
}

TEST_F(HideFits, BinsAreEqualInSizeOrInLogWidthAndRareLevelsArePooled) {
  std::string log = "ad_id,n,m,site,hidden\n";
  for (int i = 0; i < 1000; ++i) log += fmt::format("1,{0},{0},s{1},0\n", i, i < 400 ? i % 2 : i);
  ASSERT_EQ(Outcome(Read(log, "n:q4,m:log3,site")), "OK");
  EXPECT_THAT(*feedback.features[0].edges, testing::ElementsAre(250, 500, 750));
  EXPECT_THAT(*feedback.features[1].edges, testing::Pointwise(testing::DoubleNear(1e-9), {9, 99}));
  EXPECT_EQ(feedback.table.factors[2].levels.size(), kLevelsKept + 1);
  EXPECT_THAT(feedback.table.factors[2].levels, testing::IsSupersetOf({"s0", "s1", "(other)"}));
  EXPECT_EQ(feedback.quartiles["m"].at(3).trials, 250);
}

TEST(KuaiRand, EveryEstimatorIsFiniteAndTheDefaultHoldsItsOwnOutOfSample) {
  ADRANK_NEEDS_DATA();
  const Feedback feedback = ValueOf(ReadFeedback({{DataPath("kuairand/feedback.csv.gz")},
                                                  {DataPath("kuairand/ads.csv")},
                                                  "activity,account_age,is_author,follows:log25",
                                                  "video_type,upload_type,duration_ms:q10,tag"},
                                                 {}));
  for (const HideModel estimator : {HideModel::kUncorrected, HideModel::kTwoStage}) {
    EXPECT_THAT(ValueOf(FitHideRates(feedback, {estimator})).rates,
                testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(0.5))));
  }
  constexpr int kFolds = 5;
  double constant_loss = 0;
  double per_ad_loss = 0;
  double context_loss = 0;
  Folds folds(feedback.table, kFolds);
  Feedback training = feedback;
  for (int fold = 0; fold < kFolds; ++fold) {
    Folds::Split split = folds.Next();
    training.table = std::move(split.training);
    const Served served(training, ValueOf(FitHideRates(training, {})));
    std::vector<Impression> users;
    users.reserve(feedback.users.size());
    for (size_t user = 0; user < feedback.users.size(); ++user)
      users.push_back(served.For(user, [](const Factor&) { return true; }));
    const double constant = TotalsOf(training.table).rate();
    for (size_t ad = 0; ad < feedback.ads.size(); ++ad) {
      for (const BinomialRow& row : split.held_out.RowsOf(ad)) {
        const auto loss_at = [&](double rate) {
          return -row.successes * std::log(rate) - (row.trials - row.successes) * std::log1p(-rate);
        };
        constant_loss += loss_at(constant);
        per_ad_loss += loss_at(served.Ad(ad).hide_rate());
        context_loss += loss_at(users[row.context].RateOf(served.Ad(ad)));
      }
    }
  }
  RecordProperty("per_ad_over_constant", std::to_string(per_ad_loss / constant_loss));
  RecordProperty("context_over_constant", std::to_string(context_loss / constant_loss));
  EXPECT_LT(per_ad_loss, 1.005 * constant_loss);
  EXPECT_LE(context_loss, per_ad_loss);
}

}  // namespace
}  // namespace adrank
