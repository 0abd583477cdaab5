#include "core/service/ranker.h"

#include <cmath>

#include "core/model/limits.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The loud ad has an eCPI of 10,000 micros, and the calm one 9,600.
constexpr std::string_view kTwoAds =
    R"("ad_ids": ["loud", "calm"], "bids_micros": [1000000, 480000], "click_probabilities": [0.01, 0.02])";

absl::StatusOr<v1::RankResponse> Rank(const std::string& fields, std::string_view policy = "{}") {
  v1::RankResponse response;
  ADRANK_RETURN_IF_ERROR(Ranker().Rank(SmallSnapshot(policy),
                                       FromJson<v1::RankRequest>("{" + fields + "}"), response));
  return response;
}

absl::StatusOr<v1::RankResponse> RankTwo(const std::string& fields,
                                         std::string_view policy = "{}") {
  return Rank(std::string(kTwoAds) + fields, policy);
}

TEST(Ranker, GivesUpAtMostTauForTheAdThatIsHiddenLess) {
  const v1::Winner winner = ValueOf(RankTwo("")).winners(0);
  EXPECT_EQ(winner.index(), 1);
  EXPECT_EQ(winner.price_micros(), 475'000);  // 0.95 x 10,000 / 0.02.
  EXPECT_EQ(winner.ecpi_micros(), 9600);
  EXPECT_EQ(winner.max_ecpi_micros(), 10'000);
  EXPECT_EQ(winner.hide_rate(), 0.0004);
  EXPECT_EQ(winner.hide_rate_source(), v1::KNOWN_AD);
}

TEST(Ranker, AnExplicitTauOfZeroIsASecondPriceAuction) {
  const v1::Winner winner = ValueOf(RankTwo(R"(, "tau": 0)")).winners(0);
  EXPECT_EQ(winner.index(), 0);
  EXPECT_EQ(winner.price_micros(), 960'001);  // At 960,000 it would tie, and the calm ad would win.
}

TEST(Ranker, HidePricedPaysOnlyWhatTheHidesAreWorth) {
  // The calm ad saves 0.0036 hides and costs 400 micros: even at 111,111 micros a hide.
  EXPECT_EQ(ValueOf(RankTwo(R"(, "rule": "HIDE_PRICED", "hide_price_micros": 111000)"))
                .winners(0)
                .index(),
            0);
  EXPECT_EQ(ValueOf(RankTwo(R"(, "rule": "HIDE_PRICED", "hide_price_micros": 112000)"))
                .winners(0)
                .index(),
            1);
}

TEST(Ranker, ANumericIdIsTheAdOfThatSpellingOnly) {
  const auto rate = [](const std::string& ids) {
    return ValueOf(Rank(ids + R"(, "bids_micros": [5], "click_probabilities": [1])"))
        .winners(0)
        .hide_rate();
  };
  EXPECT_EQ(rate(R"("numeric_ad_ids": [42])"), 0.002);
  EXPECT_EQ(rate(R"("ad_ids": ["42"])"), 0.002);
  EXPECT_EQ(rate(R"("ad_ids": ["007"])"), 0.003);
  EXPECT_EQ(rate(R"("numeric_ad_ids": [7])"), 0.001);
  EXPECT_EQ(rate(R"("ad_ids": ["042"])"), 0.001);
}

TEST(Ranker, ScoresANewAdFromItsFeaturesAndPrefersAKnownRate) {
  const auto winner = [](const std::string& ad, const std::string& features) {
    return ValueOf(
               Rank(fmt::format(
                   R"("ad_ids": ["{}"], "bids_micros": [5], "click_probabilities": [1], "new_ads": [{{"features": {}}}])",
                   ad, features)))
        .winners(0);
  };
  const auto over_users = [](double score) {
    return 0.75 / (1 + std::exp(1 - score)) + 0.25 / (1 + std::exp(-1 - score));
  };
  EXPECT_DOUBLE_EQ(
      winner("new", R"({"format": " video", "spam": "0.5", "unused": "x"})").hide_rate(),
      over_users(-7 + 1 + 0.5 + 0.125));
  EXPECT_DOUBLE_EQ(winner("new", R"({"spam": "0.1"})").hide_rate(), over_users(-7 + 0.25 - 0.5));
  EXPECT_EQ(winner("new", R"({"spam": "0.1"})").hide_rate_source(), v1::AD_FEATURES);
  // Leaving every value blank is no way to the network's mean.
  EXPECT_DOUBLE_EQ(winner("new", R"({"format": "", "spam": "NULL"})").hide_rate(),
                   over_users(-7 + 0.25 + 0.5));
  EXPECT_EQ(winner("new", "{}").hide_rate_source(), v1::NETWORK_MEAN);
  EXPECT_EQ(winner("calm", R"({"format": "video", "spam": "junk"})").hide_rate(), 0.0004);
}

TEST(Ranker, RejectsEachBadCandidateAlone) {
  const v1::RankResponse response = ValueOf(Rank(R"("floor_micros": 5,
      "ad_ids": ["", "a", "b", "c", "d", "e", "f", "g", "ok"], "new_ads": [{"index": 7, "features": {"spam": "high"}}],
      "bids_micros": [9, 0, 1000000000001, 9, 9, 9, 4, 9, 5], "click_probabilities": [1, 1, 1, "NaN", 0, 1.01, 1, 1, 1])"));
  std::vector<v1::RejectReason> reasons;
  for (const v1::Rejection& rejection : response.rejected()) {
    EXPECT_EQ(rejection.index(), reasons.size());
    reasons.push_back(rejection.reason());
  }
  EXPECT_THAT(reasons,
              ElementsAre(v1::INVALID_AD_ID, v1::INVALID_BID, v1::INVALID_BID,
                          v1::INVALID_CLICK_PROBABILITY, v1::INVALID_CLICK_PROBABILITY,
                          v1::INVALID_CLICK_PROBABILITY, v1::BELOW_FLOOR, v1::INVALID_FEATURE));
  EXPECT_EQ(response.winners(0).index(), 8);
}

TEST(Ranker, OfEqualEntriesForOneAdTheFirstWins) {
  v1::RankRequest request;
  request.set_slot_count(20);
  for (int i = 0; i < 200; ++i) {
    request.add_numeric_ad_ids(i % 20);
    request.add_bids_micros(10);
    request.add_click_probabilities(1);
  }
  v1::RankResponse response;
  ASSERT_EQ(Outcome(Ranker().Rank(SmallSnapshot(), request, response)), "OK");
  ASSERT_EQ(response.winners_size(), 20);
  for (const v1::Winner& winner : response.winners()) EXPECT_LT(winner.index(), 20);
}

TEST(Ranker, AnExplanationOfManyUnknownFeaturesStillFitsAMessage) {
  v1::RankRequest request;
  request.set_explain(true);
  for (int i = 0; i < kMaxCandidates; ++i) {
    request.add_numeric_ad_ids(1000 + i);
    request.add_bids_micros(10);
    request.add_click_probabilities(1);
    v1::NewAd& ad = *request.add_new_ads();
    ad.set_index(i);
    (*ad.mutable_features())["format"] = std::string(370, 'x');
  }
  ASSERT_LE(request.ByteSizeLong(), kMaxMessageBytes);
  v1::RankResponse response;
  ASSERT_EQ(Outcome(Ranker().Rank(SmallSnapshot(), request, response)), "OK");
  EXPECT_GT(response.explanation().unknown_features_size(), 1000);
  EXPECT_LT(response.ByteSizeLong(), kMaxMessageBytes / 2);
}

TEST(Ranker, NoEligibleCandidateIsNoError) {
  EXPECT_EQ(ValueOf(Rank(R"("explain": true)")).winners_size(), 0);
  EXPECT_EQ(ValueOf(RankTwo(R"(, "floor_micros": 1000001, "explain": true)")).winners_size(), 0);
}

TEST(Ranker, AMalformedRequestNamesItsField) {
  for (const auto& [fields, message] : std::map<std::string, std::string>{
           {R"(, "numeric_ad_ids": [1, 2])", "both ad_ids and numeric_ad_ids"},
           {R"(, "advertiser_ids": [1])", "advertiser_ids has 1 entries"},
           {R"(, "bid_types": ["CPM"])", "bid_types has 1 entries"},
           {R"(, "conversion_probabilities": [1])", "conversion_probabilities has 1 entries"},
           {R"(, "candidate_floors_micros": [1])", "candidate_floors_micros has 1 entries"},
           {R"(, "first_price": [true])", "first_price has 1 entries"},
           {R"(, "priorities": [1, 2, 3])", "priorities has 3 entries"},
           {R"(, "exclusion_groups": [1])", "exclusion_groups has 1 entries"},
           {R"(, "floor_cpm_micros": -1)", "floor_cpm_micros"},
           {R"(, "winner_tokens": true, "app_id": "news")", "request_id has 0 bytes"},
           {R"(, "winner_tokens": true, "request_id": "r")", "app_id has 0 bytes"},
           {R"(, "tau": 1)", "tau is 1"},
           {R"(, "hide_propensity": -1)", "hide_propensity is -1"},
           {R"(, "hide_propensity": "NaN")", "hide_propensity is nan"},
           {R"(, "tau": "NaN")", "tau is nan"},
           {R"(, "slot_count": 0)", "slot_count is 0"},
           {R"(, "slot_count": 101)", "slot_count is 101"},
           {R"(, "floor_micros": -1)", "floor_micros"},
           {R"(, "rule": 9)", "rule"},
           {R"(, "rule": "HIDE_PRICED")", "needs hide_price_micros"},
           {R"(, "policy": "b")", "policy \"b\""},
           {R"(, "new_ads": [{"index": 2}])", "new_ads has index 2"},
           {R"(, "new_ads": [{}, {}])", "index 0 twice"}}) {
    EXPECT_THAT(Outcome(RankTwo(fields)), HasSubstr(message));
  }
  EXPECT_THAT(Outcome(Rank(R"("ad_ids": ["a"], "click_probabilities": [1])")),
              HasSubstr("bids_micros has 0"));
}

TEST(Ranker, ExplainsEveryCandidateAndPrice) {
  const v1::Explanation explanation = ValueOf(Rank(R"("explain": true,
      "ad_ids": ["loud", "calm", "42", "calm", "x"], "advertiser_ids": [1, 2, 3, 4, 2],
      "bids_micros": [100, 96, 50, 60, 70], "click_probabilities": [1, 1, 1, 1, 1])"))
                                          .explanation();
  std::vector<v1::Outcome> outcomes;
  for (const auto& candidate : explanation.candidates()) outcomes.push_back(candidate.outcome());
  EXPECT_THAT(outcomes, ElementsAre(v1::HIGHER_HIDE_RATE, v1::WON, v1::OUTSIDE_BAND,
                                    v1::SAME_AD_WON, v1::SAME_ADVERTISER_WON));
  EXPECT_EQ(explanation.candidates(2).hide_rate(), 0.002);
  EXPECT_EQ(explanation.prices(0).basis(), v1::ENTER_BAND);
  EXPECT_EQ(explanation.prices(0).rival_index(), 0);
  EXPECT_EQ(explanation.settings().tau(), 0.05);

  const auto basis = [](const std::string& fields, std::string_view policy = "{}") {
    return ValueOf(RankTwo(R"(, "explain": true)" + fields, policy))
        .explanation()
        .prices(0)
        .basis();
  };
  EXPECT_EQ(basis(R"(, "tau": 0.01)"), v1::KEEP_RIVAL_OUT_OF_BAND);
  EXPECT_EQ(basis(R"(, "rule": "MAX_REVENUE")"), v1::BEAT_RIVAL);
  EXPECT_EQ(basis(R"(, "floor_micros": 479000)"), v1::FLOOR);
  EXPECT_EQ(basis(R"(, "advertiser_ids": [1, 1])"), v1::NO_RIVAL);
  EXPECT_EQ(basis("", R"({"default": {"pricing": "FIRST_PRICE"}})"), v1::FIRST_PRICE_POLICY);
}

// The worked example of docs/api.md.
constexpr std::string_view kMixedDemand =
    R"("explain": true, "slot_count": 4, "floor_cpm_micros": 1000000,
    "ad_ids": ["sponsor", "cola", "fizz", "shoes", "cheap", "house"],
    "bid_types": ["CPM", "CPM", "CPC", "CPA", "CPC", "CPC"],
    "bids_micros": [2000000, 12000000, 500000, 20000000, 20000, 0],
    "click_probabilities": [0, 0, 0.02, 0.01, 0.02, 0], "conversion_probabilities": [0, 0, 0, 0.04, 0, 0],
    "first_price": [true, false, false, false, false, false],
    "priorities": [2, 1, 1, 1, 1, 0], "exclusion_groups": [0, 7, 7, 0, 0, 0])";

TEST(Ranker, FillsSlotsByTierAndPricesEachWinnerInItsOwnUnit) {
  const v1::RankResponse response = ValueOf(Rank(std::string(kMixedDemand)));
  std::vector<std::tuple<int, int64_t, v1::PriceBasis>> sales;
  sales.reserve(response.winners_size());
  for (int slot = 0; slot < response.winners_size(); ++slot) {
    sales.emplace_back(response.winners(slot).index(), response.winners(slot).price_micros(),
                       response.explanation().prices(slot).basis());
  }
  // The second price is set by a member of the winner's own group, and the third by the floor.
  EXPECT_THAT(sales,
              ElementsAre(std::tuple(0, 2'000'000, v1::FIRST_PRICE_CANDIDATE),
                          std::tuple(1, 10'000'001, v1::BEAT_RIVAL),
                          std::tuple(3, 2'500'000, v1::FLOOR), std::tuple(5, 0, v1::HOUSE_AD)));
  EXPECT_EQ(response.explanation().candidates(2).outcome(), v1::SAME_GROUP_WON);
  EXPECT_EQ(response.rejected(0).index(), 4);
  EXPECT_EQ(response.rejected(0).reason(), v1::BELOW_FLOOR);
}

TEST(Ranker, ALowerTierLosesWhateverItBids) {
  const v1::RankResponse response =
      ValueOf(RankTwo(R"(, "priorities": [-1, 0], "rule": "MAX_REVENUE", "explain": true)"));
  EXPECT_EQ(response.winners(0).index(), 1);
  EXPECT_EQ(response.winners(0).price_micros(), 480'000);
  EXPECT_EQ(response.explanation().candidates(0).outcome(), v1::LOWER_PRIORITY);
}

TEST(Ranker, ACpmBidNeedsNoProbabilityAndIgnoresTheFloorPerClick) {
  const v1::Winner winner = ValueOf(Rank(R"("ad_ids": ["a", "b"], "bid_types": ["CPM", "CPM"],
      "bids_micros": [3000000, 9], "floor_micros": 5000000, "floor_cpm_micros": 9)"))
                                .winners(0);
  EXPECT_EQ(winner.ecpi_micros(), 3000);
  EXPECT_LE(winner.price_micros(), 10);
}

TEST(Ranker, RejectsABadTypeConversionProbabilityOrFloorAlone) {
  const v1::RankResponse response =
      ValueOf(Rank(R"("ad_ids": ["a", "b", "c", "d", "e", "f", "g", "h", "ok"],
      "bid_types": [0, 9, "CPA", "CPA", "CPM", "CPM", "CPM", "CPM", "CPA"],
      "bids_micros": [9, 9, 9, 9, 9, 9, 9, 0, 9], "click_probabilities": [1, 1, 1, 0, 1, 1, 1, 1, 1],
      "conversion_probabilities": [1, 1, "NaN", 1, 1, 1, 1, 1, 1],
      "candidate_floors_micros": [0, 0, 0, 0, -1, 1000000000001, 10, 0, 9])"));
  std::vector<v1::RejectReason> reasons;
  for (const v1::Rejection& rejection : response.rejected()) reasons.push_back(rejection.reason());
  EXPECT_THAT(reasons,
              ElementsAre(v1::INVALID_BID_TYPE, v1::INVALID_BID_TYPE,
                          v1::INVALID_CONVERSION_PROBABILITY, v1::INVALID_CLICK_PROBABILITY,
                          v1::INVALID_FLOOR, v1::INVALID_FLOOR, v1::BELOW_FLOOR, v1::INVALID_BID));
  EXPECT_EQ(response.winners(0).index(), 8);
}

TEST(Ranker, SaysWhatMaxRevenueWouldHaveBeenPaid) {
  const auto request = FromJson<v1::RankRequest>(
      R"({"ad_ids": ["loud", "calm"], "bids_micros": [500000, 500000], "click_probabilities": [0.02, 0.02]})");
  const Snapshot snapshot = SmallSnapshot();
  Ranker ranker;
  v1::RankResponse response;
  ASSERT_EQ(Outcome(ranker.Rank(snapshot, request, response)), "OK");
  EXPECT_EQ(ranker.auction().slots()[0].paid_micros, 9500);
  EXPECT_EQ(ranker.PaidUnderMaxRevenue(request), 10'000);
}

TEST(Policies, TheRequestOutranksTheNamedPolicyAndThatTheAppsAndThatTheDefault) {
  const auto settings = [](const std::string& fields) {
    return ValueOf(RankTwo(R"(, "explain": true)" + fields,
                           R"({"default": {"tau": 0.1, "floor_micros": 7},
        "apps": {"news": {"tau": 0.2, "floor_micros": 8}}, "policies": {"b": {"tau": 0.3}}})"))
        .explanation()
        .settings();
  };
  EXPECT_EQ(settings("").tau(), 0.1);
  EXPECT_EQ(settings(R"(, "app_id": "news")").tau(), 0.2);
  EXPECT_EQ(settings(R"(, "app_id": "news", "policy": "b")").tau(), 0.3);
  EXPECT_EQ(settings(R"(, "app_id": "news", "policy": "b")").floor_micros(), 8);
  EXPECT_EQ(settings(R"(, "app_id": "news", "policy": "b", "tau": 0, "floor_micros": 0)").tau(), 0);
}

TEST(Policies, MaxTauBoundsEveryWayOfAskingForMore) {
  constexpr std::string_view kPolicy =
      R"({"apps": {"news": {"max_tau": 0.02}}, "policies": {"b": {"tau": 0.3}}})";
  EXPECT_THAT(Outcome(RankTwo(R"(, "app_id": "news", "tau": 0.03)", kPolicy)),
              HasSubstr("max_tau of 0.02"));
  EXPECT_THAT(Outcome(RankTwo(R"(, "app_id": "news", "rule": "QUALITY_DISCOUNTED")", kPolicy)),
              HasSubstr("no band"));
  EXPECT_EQ(ValueOf(RankTwo(R"(, "app_id": "news", "policy": "b")", kPolicy)).winners(0).index(),
            0);
  EXPECT_EQ(ValueOf(RankTwo(R"(, "app_id": "news")", kPolicy)).winners(0).index(), 0);
}

TEST(Policies, ABadFileNamesWhatIsWrong) {
  for (
      const auto& [json, message] : std::map<std::string, std::string>{
          {R"({"default": {"tua": 0.1}})",
           R"(default cannot have the key "tua"; did you mean tau?)"},
          {"{\n\"default\": {\n\"rule\": \"BEST\"\n}}",
           R"(line 3: default.rule cannot be "BEST"; the choices are BOUNDED_LOSS, MAX_REVENUE, QUALITY_DISCOUNTED, HIDE_PRICED)"},
          {R"({"default": {"pricing": "first_price"}})", "did you mean FIRST_PRICE?"},
          {R"({"apps": {"news": 0.1}})", "apps.news must be an object"},
          {R"({"apps": {"news": {}, "news": {}}})", R"(apps has the key "news" twice)"},
          {"{\n\"version\": \"a\"\n\"default\": {}\n}", "line 2: not JSON"},
          {"[]", "must be an object"},
          {"7", "not JSON"},
          {R"({"apps": {"news": {"tau": 5}}})", R"(apps."news": tau is 5)"},
          {R"({"default": {"tau": 0.1, "tau": 0.2}})", "the key \"tau\" twice"},
          {R"({"policies": {"b": {"rule": "HIDE_PRICED"}}})", "needs hide_price_micros"},
          {R"({"default": {"tau": 0.1, "max_tau": 0.05}})", "above max_tau"},
          {R"({"apps": {"news": {"max_tau": 0.1}}, "policies": {"b": {"rule": "QUALITY_DISCOUNTED"}}})",
           R"(policies."b" on apps."news": rule QUALITY_DISCOUNTED has no band)"},
          {R"({"apps": {"news": {"rule": "QUALITY_DISCOUNTED"}}, "policies": {"b": {"max_tau": 0.1}}})",
           "has no band"},
          {R"({"default": {"max_token_age_seconds": 0}})", "max_token_age_seconds is 0"},
          {R"({"format_version": 2})", "upgrade"},
          {"{\n\"default\": {", "line 2"},
          {"", "not JSON"}}) {
    EXPECT_THAT(Outcome(Policies::FromJson(json)), HasSubstr(message));
  }
  EXPECT_EQ(ValueOf(Policies::FromJson("\xEF\xBB\xBF{\r\n\"version\": \"p1\"}\r\n")).version(),
            "p1");
}

}  // namespace
}  // namespace adrank
