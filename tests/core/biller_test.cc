#include "core/bill/biller.h"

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
  EXPECT_THAT(Outcome(Bill(snapshot, Click("news", -1))), HasSubstr("dwell_ms is -1"));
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
  const auto with = [](const std::string& keys) {
    return SmallSnapshot("{}", ValueOf(TokenCodec::FromKeys(keys)));
  };
  const std::string token = TokenFor(with(old_key), R"("app_id": "news")");
  EXPECT_EQ(ValueOf(Bill(with(new_key + "\r\n\r\n" + old_key + "\r\n"), Click("news", 1), token))
                .charge_micros(),
            790);
  EXPECT_THAT(Outcome(Bill(with(new_key), Click("news", 1), token)), HasSubstr("another key"));
  EXPECT_THAT(Outcome(Bill(with(new_key), Click("news", 1),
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
