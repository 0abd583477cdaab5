#include "core/bill/biller.h"

#include <ctime>
#include <random>

#include "core/bill/charge.h"
#include "core/model/limits.h"
#include "core/service/ranker.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::HasSubstr;

absl::StatusOr<v1::Charge> Bill(const Snapshot& snapshot, const std::string& fields,
                                const std::string& token = "") {
  auto click = FromJson<v1::Click>("{" + fields + "}");
  click.set_billing_token(token);
  v1::Charge charge;
  ADRANK_RETURN_IF_ERROR(Biller().Bill(snapshot, "", click, charge));
  return charge;
}

std::string Click(const std::string& app, int64_t dwell_ms) {
  return fmt::format(R"("app_id": "{}", "cpc_micros": 1000, "dwell_ms": {})", app, dwell_ms);
}

std::string TokenFor(const Snapshot& snapshot, const std::string& fields) {
  v1::RankResponse response;
  EXPECT_EQ(
      Outcome(Ranker().Rank(snapshot, FromJson<v1::RankRequest>("{" + fields + "}"), response)),
      "OK");
  return response.billing_token();
}

Snapshot WithKeys(const std::string& keys) {
  return SmallSnapshot("{}", ValueOf(TokenCodec::FromKeys(keys)));
}

// The winner, at 1,000 micros, of an auction with `fields` added.
v1::Winner WinnerOf(const Snapshot& snapshot, const std::string& fields = "") {
  auto request =
      FromJson<v1::RankRequest>(R"({"request_id": "r1", "app_id": "news", "winner_tokens": true,
      "numeric_ad_ids": [42], "bids_micros": [1000], "click_probabilities": [0.5]})");
  request.MergeFrom(FromJson<v1::RankRequest>("{" + fields + "}"));
  v1::RankResponse response;
  EXPECT_EQ(Outcome(Ranker().Rank(snapshot, request, response)), "OK");
  return response.winners(0);
}

TEST(Biller, ChargesEachVerdictUnderEachRule) {
  for (const auto& [rule, accidental, other] : {std::tuple("DISCOUNT_ACCIDENTAL", 790, 1000),
                                                {"EQUAL_ROI", 790, 790},
                                                {"WAIVE_ACCIDENTAL", 0, 1000},
                                                {"CHARGE_IN_FULL", 1000, 1000}}) {
    const Snapshot snapshot =
        SmallSnapshot(fmt::format(R"({{"default": {{"billing_rule": "{}"}}}})", rule));
    for (const auto& [click, verdict] :
         {std::pair(Click("news", 0), v1::ACCIDENTAL),
          {Click("news", 1799), v1::ACCIDENTAL},
          {Click("news", 1800), v1::VALID},
          {Click("news", INT64_MAX), v1::VALID},
          {Click("news", -1), v1::UNMEASURED},
          {R"("app_id": "news", "cpc_micros": 1000)", v1::UNMEASURED}}) {
      const v1::Charge charge = ValueOf(Bill(snapshot, click));
      EXPECT_EQ(charge.verdict(), verdict) << click;
      EXPECT_EQ(charge.charge_micros(), verdict == v1::ACCIDENTAL ? accidental : other)
          << rule << click;
      EXPECT_EQ(charge.discount_micros(), 1000 - charge.charge_micros());
    }
  }
}

TEST(Biller, SaysWhyAnAccidentalClickIsNotDiscounted) {
  const Snapshot snapshot = SmallSnapshot();
  for (const auto& [app, reason] : {std::pair("mail", v1::PIVOT_APP),
                                    {"nobody", v1::UNKNOWN_APP},
                                    {"tiny", v1::TOO_FEW_CLICKS},
                                    {"good", v1::NO_WORSE_THAN_PIVOT},
                                    {"news", v1::FULL_PRICE_REASON_UNSPECIFIED}}) {
    EXPECT_EQ(ValueOf(Bill(snapshot, Click(app, 100))).reason(), reason) << app;
  }
  EXPECT_EQ(ValueOf(Bill(SmallSnapshot(R"({"default": {"billing_rule": "CHARGE_IN_FULL"}})"),
                         Click("news", 100)))
                .reason(),
            v1::DRY_RUN);
  EXPECT_EQ(ValueOf(Bill(snapshot, R"("app_id": "news", "cpc_micros": 0, "dwell_ms": 1)")).reason(),
            v1::FREE_CLICK);
}

TEST(Biller, JudgesAWholeSecondByItsMiddle) {
  const Snapshot snapshot = SmallSnapshot();
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("coarse", 0))).verdict(), v1::ACCIDENTAL);
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("coarse", 1000))).verdict(),
            v1::VALID);  // 1,500 ms, against 1,400.
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("coarse", 1001))).verdict(), v1::ACCIDENTAL);
}

TEST(Biller, ASegmentHasItsOwnThresholdAlsoInTheToken) {
  const Snapshot snapshot = SmallSnapshot();
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("news", 2500) + R"(, "segment": "tablet")")).verdict(),
            v1::ACCIDENTAL);
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("news", 2500) + R"(, "segment": "watch")")).verdict(),
            v1::VALID);
  EXPECT_EQ(ValueOf(Bill(snapshot, Click("news", 2500),
                         TokenFor(snapshot, R"("app_id": "news", "segment": "tablet")")))
                .threshold_ms(),
            3000);
}

TEST(Biller, ABadClickNamesItsField) {
  const Snapshot snapshot = SmallSnapshot();
  EXPECT_THAT(Outcome(Bill(snapshot, R"("app_id": "news")")), HasSubstr("cpc_micros is missing"));
  EXPECT_THAT(Outcome(Bill(snapshot, R"("cpc_micros": 1)")), HasSubstr("app_id is missing"));
  EXPECT_THAT(Outcome(Bill(snapshot, R"("app_id": "news", "cpc_micros": 1000000000001)")),
              HasSubstr("cpc_micros is"));
}

TEST(Biller, AChargeIsTheExactFloorAndNeverAboveTheCpc) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20'000; ++round) {
    v1::BillingTerms terms;
    terms.set_rule(static_cast<v1::BillingRule>(1 + random() % 4));
    terms.set_threshold_ms(2000);
    terms.set_factor_millionths(round % 7 == 0 ? kMillion
                                               : static_cast<int32_t>(random() % kMillion));
    const auto cpc = static_cast<int64_t>(
        round % 5 == 0 ? kMaxMoneyMicros : random() % (kMaxMoneyMicros >> (random() % 40)));
    const ClickCharge charge = ChargeClick(terms, cpc, random() % 4000);
    ASSERT_GE(charge.charge_micros, 0);
    ASSERT_LE(charge.charge_micros, cpc);
    const __int128 rest =
        __int128{cpc} * charge.factor_millionths - __int128{charge.charge_micros} * kMillion;
    ASSERT_TRUE(rest >= 0 && rest < kMillion);
  }
}

TEST(BillingToken, KeepsTheChargeAcrossModelsAndPolicies) {
  const Snapshot before = SmallSnapshot();
  const Snapshot after = MakeSnapshot(
      FromJson<v1::Model>(R"({"version": "v2", "default_threshold_ms": 1, "default_hide_rate": 0,
      "apps": [{"app_id": "nobody", "threshold_ms": 5000, "discount_factor": 0.1}]})"),
      R"({"default": {"billing_rule": "WAIVE_ACCIDENTAL"}})");
  for (const std::string app : {"news", "coarse", "mail", "nobody"}) {
    const std::string token = TokenFor(before, fmt::format(R"("app_id": "{}")", app));
    EXPECT_THAT(token, testing::MatchesRegex("[-_A-Za-z0-9]{20,64}"));
    for (const int64_t dwell_ms : {0, 1000, 1799, 2099, 2100}) {
      EXPECT_EQ(ToJson(ValueOf(Bill(after, Click(app, dwell_ms), token))),
                ToJson(ValueOf(Bill(before, Click(app, dwell_ms)))))
          << app;
    }
  }
}

TEST(BillingToken, IsRefusedWithAnyCharacterChangedOrForAnotherApp) {
  const Snapshot snapshot = SmallSnapshot();
  const std::string token = TokenFor(snapshot, R"("app_id": "news")");
  for (size_t i = 0; i < token.size(); ++i) {
    std::string damaged = token;
    damaged[i] = damaged[i] == 'A' ? 'B' : 'A';
    EXPECT_THAT(Outcome(Bill(snapshot, Click("news", 1), damaged)), HasSubstr("billing_token"));
    EXPECT_THAT(Outcome(Bill(snapshot, Click("news", 1), token.substr(0, i) + "!")),
                HasSubstr("billing_token"));
  }
  EXPECT_THAT(Outcome(Bill(snapshot, Click("mail", 1), token)), HasSubstr("another app"));
  EXPECT_THAT(
      Outcome(Bill(snapshot, Click("news", 1), TokenFor(snapshot, R"("app_id": "nobody")"))),
      HasSubstr("another app"));
  EXPECT_THAT(Outcome(Bill(snapshot, Click("news", 1), std::string(5000, 'A'))),
              HasSubstr("not a token"));
}

TEST(BillingToken, WithKeysNeedsOneOfThem) {
  const std::string old_key(32, 'o');
  const std::string new_key(32, 'n');
  const std::string token = TokenFor(WithKeys(old_key), R"("app_id": "news")");
  EXPECT_EQ(
      ValueOf(Bill(WithKeys(new_key + "\r\n\r\n" + old_key + "\r\n"), Click("news", 1), token))
          .charge_micros(),
      790);
  EXPECT_THAT(Outcome(Bill(WithKeys(new_key), Click("news", 1), token)), HasSubstr("another key"));
  EXPECT_THAT(Outcome(Bill(WithKeys(new_key), Click("news", 1),
                           TokenFor(SmallSnapshot(), R"("app_id": "news")"))),
              HasSubstr("another key"));
  EXPECT_THAT(Outcome(TokenCodec::FromKeys("short")), HasSubstr("shorter than 32"));
  EXPECT_THAT(Outcome(TokenCodec::FromKeys("\n")), HasSubstr("shorter than 32"));
}

TEST(BillingToken, WithTermsOfALaterReleaseIsRefused) {
  v1::BillingTerms terms;
  terms.set_rule(v1::EQUAL_ROI);
  v1::BillingTerms::GetReflection()->MutableUnknownFields(&terms)->AddVarint(99, 1);
  std::string token;
  TokenCodec().Encode(terms, "news", token);
  EXPECT_THAT(Outcome(Bill(SmallSnapshot(), Click("news", 1), token)), HasSubstr("upgrade"));
}

TEST(BillingToken, TheFirstKeyComesInBesideUnsignedTokens) {
  const std::string key(32, 'k');
  const std::array steps = {SmallSnapshot(), WithKeys("unsigned\n" + key),
                            WithKeys(key + "\nunsigned"), WithKeys(key)};
  // While replicas move from one step to the next, each accepts the tokens of the other.
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    for (const auto& [from, to] : {std::pair(i, i + 1), {i + 1, i}}) {
      EXPECT_EQ(
          Outcome(Bill(steps[to], Click("news", 1), TokenFor(steps[from], R"("app_id": "news")"))),
          "OK");
      EXPECT_EQ(Outcome(Bill(steps[to], "", WinnerOf(steps[from]).billing_token())), "OK");
    }
  }
  EXPECT_THAT(Outcome(Bill(steps[3], "", WinnerOf(steps[0]).billing_token())),
              HasSubstr("another key"));
}

// These came from the server of release 0.1.0, on tests/data/model-v1.bin.
TEST(BillingToken, OfTheFirstReleaseIsBilledAsItWasThen) {
  for (const auto& [keys, known, unknown] :
       {std::tuple(std::string("unsigned"), "CgxmN2VjZTY5ZjUyMmIQARiEDiDAhD0wATAIpwsBgQiYmcnIHQ",
                   "CgxmN2VjZTY5ZjUyMmIQARjZDiDAhD0wAjh9NZ9iZvJ3skv7qA"),
        {std::string(32, 'k'), "CgxmN2VjZTY5ZjUyMmIQARiEDiDAhD0wASNh2nne7t4c40JWyg",
         "CgxmN2VjZTY5ZjUyMmIQARjZDiDAhD0wAh4a09b31HEUs_wsXw"},
        {std::string(100, 'l'), "CgxmN2VjZTY5ZjUyMmIQARiEDiDAhD0wAV51p5zHiostuweh7A",
         "CgxmN2VjZTY5ZjUyMmIQARjZDiDAhD0wAigYkv5kjZGsSubRbQ"}}) {
    const Snapshot snapshot = WithKeys(keys);
    const v1::Charge charge = ValueOf(Bill(snapshot, Click("news", 900), known));
    EXPECT_EQ(charge.model_version(), "f7ece69f522b");
    EXPECT_EQ(charge.threshold_ms(), 1796);
    EXPECT_EQ(charge.charge_micros(), 1000);
    EXPECT_EQ(charge.reason(), v1::PIVOT_APP);
    EXPECT_EQ(ValueOf(Bill(snapshot, Click("2.0", 900), unknown)).threshold_ms(), 1881);
  }
}

TEST(BillingToken, IsGoodForEverySpellingOfItsApp) {
  const Snapshot snapshot = SmallSnapshot();
  EXPECT_EQ(ValueOf(Bill(snapshot, Click(" news", 1), TokenFor(snapshot, R"("app_id": "news ")")))
                .charge_micros(),
            790);
  EXPECT_EQ(Outcome(Bill(snapshot, Click("2", 1), TokenFor(snapshot, R"("app_id": "2.0")"))), "OK");
}

TEST(WinnerToken, AndTheDwellAreAllThatBillNeeds) {
  const std::string token = WinnerOf(SmallSnapshot()).billing_token();
  EXPECT_THAT(token, testing::MatchesRegex("W[-_A-Za-z0-9]{40,120}"));
  const Snapshot later = SmallSnapshot(R"({"default": {"billing_rule": "CHARGE_IN_FULL"}})");
  const v1::Charge charge = ValueOf(Bill(later, R"("dwell_ms": 900)", token));
  EXPECT_EQ(charge.charge_micros(), 790);
  EXPECT_EQ(charge.discount_micros(), 210);
  EXPECT_EQ(std::tuple(charge.request_id(), charge.app_id(), charge.ad_id(), charge.bid_type()),
            std::tuple("r1", "news", "42", v1::CPC));
  EXPECT_EQ(ToJson(ValueOf(Bill(later, Click("news", 900), token))), ToJson(charge));
}

TEST(WinnerToken, HasOneKeyForEachAdOfEachImpression) {
  const Snapshot snapshot = SmallSnapshot();
  const auto key = [&](const std::string& fields, const std::string& click = "") {
    return ValueOf(Bill(snapshot, click, WinnerOf(snapshot, fields).billing_token())).click_key();
  };
  EXPECT_EQ(key(""), "6a8d3dec6d250b95f65b5b8be7ddf314");  // Ledgers store it, so it must be the
                                                           // same in every release.
  EXPECT_EQ(key(R"("floor_micros": 7)", R"("dwell_ms": 5, "click_id": "again")"), key(""));
  EXPECT_NE(key(R"("request_id": "r2")"), key(""));
  EXPECT_NE(key(R"("app_id": "mail")"), key(""));
  EXPECT_NE(key(R"("numeric_ad_ids": [43], "bids_micros": [5000], "click_probabilities": [1])"),
            key(""));
}

TEST(WinnerToken, RefusesAnotherPriceOrAppAndAnyChange) {
  for (const Snapshot& snapshot : {SmallSnapshot(), WithKeys(std::string(32, 'k'))}) {
    const std::string token = WinnerOf(snapshot).billing_token();
    EXPECT_THAT(Outcome(Bill(snapshot, R"("cpc_micros": 999)", token)),
                HasSubstr("CPC price of 1000"));
    EXPECT_THAT(Outcome(Bill(snapshot, R"("cpc_micros": 0)", token)),
                HasSubstr("CPC price of 1000"));
    EXPECT_THAT(Outcome(Bill(snapshot, R"("app_id": "mail")", token)),
                HasSubstr(R"(is for "news")"));
    for (size_t i = 0; i < token.size(); ++i) {
      std::string damaged = token;
      damaged[i] = damaged[i] == 'A' ? 'B' : 'A';
      EXPECT_THAT(Outcome(Bill(snapshot, Click("news", 1), damaged)), HasSubstr("billing_token"))
          << i;
    }
    // An app token for the empty app has the tag that a winner token of the same bytes would.
    EXPECT_NE(Outcome(Bill(snapshot, "", "W" + TokenFor(snapshot, ""))), "OK");
  }
}

TEST(WinnerToken, IsRefusedPastTheAgeThatItWasMadeWith) {
  const int64_t before = std::time(nullptr);
  const std::string token =
      WinnerOf(SmallSnapshot(R"({"default": {"max_token_age_seconds": 600}})")).billing_token();
  const int64_t after = std::time(nullptr);
  const Snapshot snapshot = SmallSnapshot();
  const auto at = [&](int64_t time) {
    return Outcome(Bill(snapshot, fmt::format(R"("time_unix_seconds": {})", time), token));
  };
  EXPECT_EQ(at(before + 600), "OK");
  EXPECT_THAT(at(after + 601), HasSubstr("past its age"));
  EXPECT_THAT(at(INT64_MAX), HasSubstr("past its age"));

  v1::WinnerTerms old;
  ASSERT_EQ(Outcome(TokenCodec().Decode(token, old)), "OK");
  old.set_issued_unix_seconds(before - 601);
  std::string old_token;
  TokenCodec().Encode(old, old_token);
  EXPECT_THAT(Outcome(Bill(snapshot, "", old_token)), HasSubstr("past its age"));
}

TEST(WinnerToken, AClickOnACpmOrCpaAdHasAVerdictAndNoCharge) {
  const Snapshot snapshot = SmallSnapshot();
  for (const std::string type : {"CPM", "CPA"}) {
    const v1::Winner winner = WinnerOf(
        snapshot, fmt::format(R"("bid_types": ["{}"], "conversion_probabilities": [1])", type));
    const v1::Charge charge = ValueOf(Bill(snapshot, R"("dwell_ms": 900)", winner.billing_token()));
    EXPECT_EQ(charge.verdict(), v1::ACCIDENTAL);
    EXPECT_EQ(charge.charge_micros() + charge.discount_micros(), 0);
    EXPECT_EQ(v1::BidType_Name(charge.bid_type()), type);
  }
}

TEST(WinnerToken, CarriesTheLongestIdsAndNoLongerOnes) {
  const std::string longest(kMaxTokenIdBytes, 'x');
  auto model = FromJson<v1::Model>(kSmallModel);
  model.set_version(std::string(kMaxVersionLength, 'v'));
  const Snapshot snapshot = MakeSnapshot(model, "{}", ValueOf(TokenCodec::FromKeys(longest)));
  const auto request = FromJson<v1::RankRequest>(fmt::format(
      R"({{"winner_tokens": true, "request_id": "{0}", "app_id": "{0}", "ad_ids": ["{0}y", "{0}"],
          "bids_micros": [1000000000000, 1000000000000], "click_probabilities": [1, 0.5]}})",
      longest));
  v1::RankResponse response;
  ASSERT_EQ(Outcome(Ranker().Rank(snapshot, request, response)), "OK");
  EXPECT_EQ(response.rejected(0).reason(), v1::INVALID_AD_ID);
  EXPECT_EQ(ValueOf(Bill(snapshot, "", response.winners(0).billing_token())).ad_id(), longest);
  EXPECT_EQ(Outcome(Bill(snapshot, Click(longest, 1), response.billing_token())), "OK");
}

TEST(AccidentalPosterior, FallsWithDwellAndIsOneHalfWhereTheComponentsCross) {
  const AccidentalPosterior equal(FromJson<v1::DwellMixture>(R"({"family": "LOG_NORMAL",
      "components": [{"weight": 0.5, "location": 0, "scale": 0.5}, {"weight": 0.5, "location": 2, "scale": 0.5}]})"));
  EXPECT_NEAR(equal.At(1000 * std::exp(1)), 0.5, 1e-12);
  const AccidentalPosterior wide_second(FromJson<v1::DwellMixture>(R"({"family": "LOG_NORMAL",
      "components": [{"weight": 0.2, "location": 0.5, "scale": 0.3}, {"weight": 0.8, "location": 3, "scale": 1.3}]})"));
  EXPECT_GT(wide_second.At(0), 0.8);
  for (int ms = 0; ms < 20'000; ms += 50)
    EXPECT_GE(wide_second.At(ms) + 1e-3, wide_second.At(ms + 50));
}

}  // namespace
}  // namespace adrank
