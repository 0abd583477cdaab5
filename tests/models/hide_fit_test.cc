#include "models/hide/hide_fit.h"

#include <cmath>

#include "core/base/file.h"
#include "core/model/feature_scorer.h"
#include "core/model/model_check.h"
#include "models/hide/feedback_log.h"
#include "models/simulate/simulate.h"
#include "models/stats/inference.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::HasSubstr;

constexpr std::array kEstimators = {HideModel::kUncorrected, HideModel::kTwoStage,
                                    HideModel::kJoint};

class HideRates : public testing::Test {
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
    return ValueOf(FitHideRates(feedback.table, feedback.features, options));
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

TEST_F(HideRates, EachCorrectionRemovesErrorAndJointIsCalibrated) {
  SimulateWorld({.ads = 400, .targeting = 1});
  EXPECT_LT(ErrorOf({HideModel::kTwoStage}), ErrorOf({HideModel::kUncorrected}));
  EXPECT_LT(ErrorOf({}), 0.4 * ErrorOf({HideModel::kTwoStage}));
  EXPECT_LT(ErrorOf({}), 0.6 * ErrorOf({HideModel::kJoint, "1", "category+format+spam"}));
  EXPECT_NEAR(Mean(Fit().rates) / Mean(truth), 1, 0.02);
}

TEST_F(HideRates, JointIsNoWorseWithFewHidesOrWithNothingToCorrect) {
  for (const HideWorldOptions& world :
       {HideWorldOptions{.hides_per_ad = 0.5}, {.ads = 400, .targeting = 0, .unexplained = 0}}) {
    SimulateWorld(world);
    EXPECT_LT(ErrorOf({}), 1.02 * ErrorOf({HideModel::kTwoStage}));
  }
}

TEST_F(HideRates, JointSelectsAPlantedInteractionAndAveragesOverIt) {
  SimulateWorld({.ads = 400, .interaction = 0.4});
  const HideFit fit = Fit();
  EXPECT_THAT(feedback.table.FormulaOf(fit.model.selection.fit.term_list()),
              HasSubstr("interest:category"));
  EXPECT_NEAR(Mean(fit.rates) / Mean(truth), 1, 0.02);
  EXPECT_LT(ErrorOf({}), ErrorOf({HideModel::kJoint, "", "category+format+spam"}));
}

TEST_F(HideRates, TheServerScoresANewAdLikeAnAdOfTheTableThatWasNeverShown) {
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

TEST_F(HideRates, DoNotDependOnWhatLevelsAreCalled) {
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

TEST_F(HideRates, AFeatureThatIsOnlyItsTargetingStaysFiniteAndIsNamed) {
  ASSERT_EQ(Outcome(Read("ad_id,age,style,impressions,hides\n1,young,loud,9000,90\n2,old,calm,9000,"
                         "9\n3,old,calm,9000,12\n",
                         "age", "style")),
            "OK");
  for (const HideModel estimator : {HideModel::kTwoStage, HideModel::kJoint}) {
    const HideFit fit = Fit({estimator});
    EXPECT_THAT(fit.warnings,
                testing::Contains(HasSubstr("\"style\" cannot be told apart from its targeting")));
    EXPECT_THAT(fit.rates, testing::Each(testing::AllOf(testing::Gt(1e-4), testing::Lt(0.02))));
  }
}

TEST_F(HideRates, ALogWithNoHidesOrOnlyHidesStillGivesAValidModel) {
  for (const char* log :
       {"ad_id,age,style,hidden\n1,a,x,0\n2,b,y,0\n", "ad_id,age,style,hidden\n1,a,x,1\n"}) {
    ASSERT_EQ(Outcome(Read(log, "age", "style")), "OK");
    for (const HideModel estimator : kEstimators) {
      auto model = FromJson<v1::Model>(R"({"version": "v", "default_threshold_ms": 0})");
      const HideFit fit = Fit({estimator});
      model.set_default_hide_rate(fit.network_mean);
      *model.mutable_feature_model() = fit.feature_model;
      EXPECT_EQ(Outcome(CheckModel(model)), "OK");
    }
  }
}

TEST_F(HideRates, AUsersHidesOfOneAdCountOnce) {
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

TEST_F(HideRates, AWrongLogSaysWhatIsWrong) {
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

TEST_F(HideRates, BinsAreEqualInSizeOrInLogWidthAndRareLevelsArePooled) {
  std::string log = "ad_id,n,m,site,hidden\n";
  for (int i = 0; i < 1000; ++i) log += fmt::format("1,{0},{0},s{1},0\n", i, i < 400 ? i % 2 : i);
  ASSERT_EQ(Outcome(Read(log, "n:q4,m:log3,site")), "OK");
  EXPECT_THAT(*feedback.features[0].edges, testing::ElementsAre(250, 500, 750));
  EXPECT_THAT(*feedback.features[1].edges, testing::Pointwise(testing::DoubleNear(1e-9), {9, 99}));
  EXPECT_THAT(feedback.table.factors[2].levels, testing::ElementsAre("s0", "s1", "(other)"));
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
    EXPECT_THAT(ValueOf(FitHideRates(feedback.table, feedback.features, {estimator})).rates,
                testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(0.5))));
  }
  // Of the served rates, which know nothing of the user.
  double loss = 0;
  double constant_loss = 0;
  BinomialTable rest = feedback.table;
  for (int folds_left = 5; folds_left > 0; --folds_left) {
    BinomialTable fold;
    std::tie(fold, rest) = SplitTrials(rest, 1.0 / folds_left, folds_left);
    BinomialTable training = feedback.table;
    for (size_t ad = 0; ad < fold.item_count(); ++ad) {
      for (const BinomialRow& row : fold.RowsOf(ad)) {
        BinomialRow& whole =
            training.rows[std::ranges::lower_bound(training.RowsOf(ad), row.context, {},
                                                   &BinomialRow::context)
                              .base() -
                          training.rows.data()];
        whole = {row.context, whole.trials - row.trials, whole.successes - row.successes};
      }
    }
    const std::vector<double> rates = ValueOf(FitHideRates(training, feedback.features, {})).rates;
    const double constant = TotalsOf(training).rate();
    const std::vector<Totals> ads = TotalsBy(fold, Side::kItem);
    for (size_t ad = 0; ad < ads.size(); ++ad) {
      const auto loss_at = [&](double rate) {
        return -ads[ad].successes * std::log(rate) -
               (ads[ad].trials - ads[ad].successes) * std::log1p(-rate);
      };
      loss += loss_at(rates[ad]);
      constant_loss += loss_at(constant);
    }
  }
  RecordProperty("log_loss_over_constant", std::to_string(loss / constant_loss));
  EXPECT_LT(loss, 1.005 * constant_loss);
}

}  // namespace
}  // namespace adrank
