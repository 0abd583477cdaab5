// Hide rates in context, and what becomes of features that the model has not seen.
#include <cmath>

#include "core/model/feature_json.h"
#include "core/model/model_file.h"
#include "core/service/ranker.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Young users hide more, above all in games, and they hide video more than text.
constexpr std::string_view kModel = R"({
  "version": "v", "default_threshold_ms": 0, "default_hide_rate": 0.001,
  "ads": [{"ad_id": "clip", "hide_rate": 0.002, "kind": 1}, {"ad_id": "7", "hide_rate": 0.004}],
  "feature_model": {"intercept": -7,
    "features": [
      {"name": "ad_format", "levels": [{"value": "Video", "coefficient": 1}, {"value": "text", "coefficient": -1},
                                       {"value": "unknown", "coefficient": 0}]},
      {"name": "advertiser", "default_coefficient": 0.125, "levels": [{"value": "acme", "coefficient": 2}]}],
    "context": {"intercept": -0.25,
      "features": [
        {"name": "age", "binned": true, "bin_edges": [30], "default_coefficient": 0.5,
         "levels": [{"value": "0", "coefficient": 1}, {"value": "1", "coefficient": -1}]},
        {"name": "app_id", "default_coefficient": 0.0625, "levels": [{"value": "games", "coefficient": 2}]}],
      "user_pairs": [{"first_feature": 0, "second_feature": 1, "coefficients": [0.375, 0, 0, 0, 0.1875, 0]}],
      "ad_pairs": [{"first_feature": 0, "second_feature": 0, "coefficients": [0.75, -0.75, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0]}],
      "ad_kinds": [{"levels": [0, 1]}]}}})";

v1::Explanation Explain(const std::string& ad, const std::string& fields) {
  const auto request = FromJson<v1::RankRequest>(fmt::format(
      R"({{"explain": true, "ad_ids": ["{}"], "bids_micros": [5], "click_probabilities": [1], {}}})",
      ad, fields));
  v1::RankResponse response;
  EXPECT_EQ(Outcome(Ranker().Rank(MakeSnapshot(FromJson<v1::Model>(kModel)), request, response)),
            "OK");
  EXPECT_EQ(response.winners(0).hide_rate(), response.explanation().candidates(0).hide_rate());
  return response.explanation();
}

double Logit(double rate) { return std::log(rate / (1 - rate)); }

// What the context adds to the ad's own log odds.
double Shift(const std::string& ad, const std::string& fields) {
  const auto candidate = Explain(ad, fields).candidates(0);
  return Logit(candidate.hide_rate()) - Logit(candidate.ad_hide_rate());
}

double NewAdScore(const std::string& features) {
  return Logit(Explain("new", R"("new_ads": [{"features": )" + features + "}]")
                   .candidates(0)
                   .ad_hide_rate());
}

TEST(HideContext, AddsTheAppTheUserAndTheirInteractionsToTheAdsLogOdds) {
  const std::string young_gamer = R"("app_id": "games", "user_features": {"age": "21"})";
  const double shared = -0.25 + 1 + 2 + 0.375;
  EXPECT_NEAR(Shift("7", young_gamer), shared, 1e-12);
  EXPECT_NEAR(Shift("unknown ad", young_gamer), shared, 1e-12);
  EXPECT_NEAR(Shift("clip", young_gamer), shared + 0.75, 1e-12);
  EXPECT_NEAR(Shift("new", young_gamer + R"(, "new_ads": [{"features": {"ad_format": "text"}}])"),
              shared - 0.75, 1e-12);
  EXPECT_NEAR(Shift("7", young_gamer + R"(, "hide_propensity": 3)"), shared + std::log(3), 1e-12);
  EXPECT_EQ(Explain("clip", young_gamer).candidates(0).ad_hide_rate(), 0.002);
}

TEST(HideContext, AveragesOverWhatIsNotGivenOrNotKnown) {
  EXPECT_NEAR(Shift("clip", R"("app_id": "games")"), -0.25 + 0.5 + 2 + 0.1875, 1e-12);
  EXPECT_NEAR(Shift("clip", R"("user_features": {" AGE": "30.0"})"), -0.25 - 1 + 0.0625, 1e-12);
  for (const char* fields :
       {R"("app_id": "")", R"("app_id": "other", "user_features": {"age": ""})",
        R"("user_features": {"age": "old", "height": "2"})"}) {
    EXPECT_EQ(Explain("clip", fields).candidates(0).hide_rate(), 0.002) << fields;
  }
}

TEST(HideContext, APropensityAtEitherLimitStillGivesARate) {
  EXPECT_LT(Explain("7", R"("hide_propensity": 0)").candidates(0).hide_rate(), 1e-50);
  EXPECT_NEAR(Explain("7", R"("hide_propensity": 1e6)").candidates(0).hide_rate(), 0.99975, 1e-5);
}

TEST(HideContext, NoSpellingScoresBetterThanTheWorstTrueValue) {
  const double honest = NewAdScore(R"({"ad_format": "Video"})");
  EXPECT_NEAR(honest, -7 + 1 + 0.125, 1e-12);
  for (const char* features :
       {R"({"ad_format": "VIDEO"})", R"({"adFormat": "video"})", R"({"ad_format": "vidoe"})",
        R"({"ad_fromat": "Video"})", R"({"ad_format": "text", "Ad Format": "Video"})"}) {
    EXPECT_EQ(NewAdScore(features), honest) << features;
  }
  EXPECT_NEAR(NewAdScore(R"({"AD-FORMAT": "TEXT", "unused": "x"})"), -7 - 1 + 0.125, 1e-12);
}

TEST(HideContext, ANewAdStartsFromItsGroup) {
  EXPECT_NEAR(NewAdScore(R"({"advertiser": "ACME"})"), -7 + 2, 1e-12);
  EXPECT_NEAR(NewAdScore(R"({"advertiser": "newcomer"})"), -7 + 0.125, 1e-12);
}

TEST(HideContext, ExplainsAndCountsUnknownNamesAndValues) {
  const std::string fields = R"("user_features": {"height": "2", "age": "old"},
      "new_ads": [{"features": {"ad_format": "vidoe", "colour": "red", "shape": "round"}}])";
  const v1::Explanation explanation = Explain("new", fields);
  std::vector<std::string> found;
  for (const auto& unknown : explanation.unknown_features())
    found.push_back(unknown.ShortDebugString());
  EXPECT_THAT(found, ElementsAre(R"(name: "age" value: "old")", R"(name: "height")",
                                 R"(index: 0 name: "ad_format" value: "vidoe")",
                                 R"(index: 0 name: "colour")", R"(index: 0 name: "shape")"));

  Ranker ranker;
  const auto request = FromJson<v1::RankRequest>(
      R"({"ad_ids": ["new"], "bids_micros": [5], "click_probabilities": [1], )" + fields + "}");
  for (int call = 0; call < 2; ++call) {
    v1::RankResponse response;
    ASSERT_TRUE(ranker.Rank(MakeSnapshot(FromJson<v1::Model>(kModel)), request, response).ok());
    EXPECT_THAT(ranker.unknown_user_features(), testing::FieldsAre(1, 1));
    EXPECT_THAT(ranker.unknown_ad_features(), testing::FieldsAre(2, 1));
  }
}

TEST(HideContext, AContextThatPointsOutsideItsTablesIsRefused) {
  const auto error = [](auto damage) {
    auto model = FromJson<v1::Model>(kModel);
    damage(model, *model.mutable_feature_model()->mutable_context());
    return Outcome(CheckModel(model));
  };
  EXPECT_THAT(error([](auto& model, auto&) { model.mutable_ads(0)->set_kind(2); }),
              HasSubstr("kind is 2"));
  EXPECT_THAT(error([](auto&, auto& context) { context.mutable_ad_kinds(0)->set_levels(1, 2); }),
              HasSubstr("ad_kinds"));
  EXPECT_THAT(error([](auto&, auto& context) { context.mutable_ad_pairs(0)->add_coefficients(0); }),
              HasSubstr("each of its cells"));
  EXPECT_THAT(
      error([](auto&, auto& context) { context.mutable_user_pairs(0)->set_second_feature(2); }),
      HasSubstr("must name two features"));
}

TEST(AdColumns, ServeWhatTheModelHeldAndRefuseDamage) {
  auto model = FromJson<v1::Model>(kModel);
  model.mutable_ads(1)->set_absent_fits(3);
  const std::string bytes = ValueOf(EncodeModel(model));
  v1::Model whole;
  ASSERT_EQ(Outcome(DecodeModel(bytes, whole)), "OK");
  EXPECT_EQ(whole.SerializeAsString(), model.SerializeAsString());

  v1::Model served;
  const AdColumns ads = ValueOf(DecodeServedModel(bytes, served));
  const HideRates rates(served, ads);
  EXPECT_EQ(served.ads_size(), 0);
  EXPECT_EQ(rates.Find(7)->hide_rate(), 0.004);
  EXPECT_EQ(rates.Find(" 7.0"), rates.Find(7));
  EXPECT_EQ(rates.Find("clip")->kind(), 1);

  const std::string columns = AdColumns::Encode(model);
  EXPECT_THAT(Outcome(AdColumns::Check(columns, 3, 1)), HasSubstr("wrong length"));
  EXPECT_THAT(Outcome(AdColumns::Check(columns + "x", 2, 1)), HasSubstr("wrong length"));
  EXPECT_THAT(Outcome(AdColumns::Check(columns, 2, 0)), HasSubstr("ads[0]"));
  model.mutable_ads(1)->set_hide_rate(NAN);
  EXPECT_THAT(Outcome(AdColumns::Check(AdColumns::Encode(model), 2, 1)), HasSubstr("ads[1]"));
}

TEST(FeatureJson, KeepsAnyTextAndTakesNumbers) {
  FeatureValues written;
  written["a\"b"] = "1,\n\\é";
  FeatureValues read;
  ASSERT_EQ(Outcome(ParseFeaturesJson(FeaturesToJson(written), read)), "OK");
  ASSERT_EQ(Outcome(ParseFeaturesJson(R"({"n": 25, "t": true, "x": null})", read)), "OK");
  EXPECT_EQ((std::map<std::string, std::string>(read.begin(), read.end())),
            (std::map<std::string, std::string>{
                {"a\"b", "1,\n\\é"}, {"n", "25"}, {"t", "true"}, {"x", ""}}));
  EXPECT_THAT(Outcome(ParseFeaturesJson(R"({"n": [1]})", read)), HasSubstr("is a list"));
}

}  // namespace
}  // namespace adrank
