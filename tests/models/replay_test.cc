#include "models/replay/replay.h"

#include <cmath>

#include "core/model/model_file.h"
#include "models/simulate/simulate.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::HasSubstr;

const Setting& Find(const v1::ReplayResult& replay, std::string_view estimate, v1::RankRule rule) {
  const auto found = std::ranges::find_if(replay.sweep(), [&](const Setting& setting) {
    return setting.estimate() == estimate && setting.rule() == rule;
  });
  if (found == replay.sweep().end()) throw std::runtime_error("the sweep lacks that setting");
  return *found;
}

// The ad "calm" is hidden a third as often as the others, and young users hide ten times as much.
class HandReplay : public testing::Test {
 protected:
  HandReplay() {
    auto model = FromJson<v1::Model>(R"({"default_threshold_ms": 0, "default_hide_rate": 0.003,
        "ads": [{"ad_id": "calm", "hide_rate": 0.001}],
        "feature_model": {"intercept": -6,
          "features": [{"name": "format", "levels": [{"value": "text", "coefficient": -3}, {"value": "video"}]}],
          "context": {"features": [{"name": "age", "levels": [{"value": "young", "coefficient": 2.302585093}]}]}}})");
    options.model_path = folder.Path("model.bin");
    EXPECT_EQ(Outcome(WriteModel(options.model_path, model)), "OK");
    options.truth_path =
        folder.Write("truth.csv", "ad_id,hide_rate\ncalm,0.001\nloud,0.003\nother,0.003\n");
  }

  absl::StatusOr<v1::ReplayResult> Replay(const std::string& columns, const std::string& rows) {
    options.auction_paths = {folder.Write(
        "auctions.csv", "auction_id,ad_id,bid_micros,p_click" + columns + "\n" + rows)};
    return RunReplay(options);
  }
  Setting Under(v1::RankRule rule, const std::string& columns, const std::string& rows) {
    return Find(ValueOf(Replay(columns, rows)), "model", rule);
  }
  double Changed(const std::string& columns, const std::string& rows) {
    return Under(v1::BOUNDED_LOSS, columns, rows).winners_changed().value();
  }

  ScratchFolder folder;
  ReplayOptions options = {.auction_paths = {}, .taus = {0.05}, .hide_prices_micros = {5000}};
};

TEST_F(HandReplay, OfTwoAuctionsMatchesArithmetic) {
  const std::string rows =
      "1,loud,1000,0.5\n2,loud,1000,0.5\n1,calm,960,0.5\n2,calm,500,0.5\n1,other,970,0.5\n";
  const Setting setting = Under(v1::BOUNDED_LOSS, "", rows);
  EXPECT_NEAR(setting.ecpi_loss().value(), 0.02, 1e-12);
  EXPECT_NEAR(setting.hides_prevented().value(), 1.0 / 3, 1e-12);
  EXPECT_NEAR(setting.break_even_growth(), 1.0 / 49, 1e-12);
  EXPECT_EQ(setting.winners_changed().value(), 0.5);
  // Critical prices go from 970 and 500, give or take a tie, to 950 and 527.
  EXPECT_NEAR(setting.paid_loss().value(), 1 - 1477.0 / 1471, 0.001);
  options.top = 2;
  EXPECT_EQ(Changed("", rows), 0);
  options.truth_path = "";
  EXPECT_THAT(Outcome(Replay("", rows)), HasSubstr("its own rates"));
}

TEST_F(HandReplay, GivesUpRevenueOnlyWhereAHideIsLikelyAndIsJudgedSo) {
  // The calm ad costs 20 micros. It saves 0.002 x 5000 = 10 of the usual user, and 100 of a young
  // one.
  const auto priced = [&](const std::string& column, const std::string& value) {
    return Under(
        v1::HIDE_PRICED, column,
        "1,loud,1000,0.5,\n1,calm,960,0.5," + value + "\n2,loud,1000,0.5,\n2,calm,960,0.5,\n");
  };
  for (const auto& [column, value] : {std::pair(",age", "young"),
                                      {",user_features", R"("{""Age"": ""young""}")"},
                                      {",hide_propensity", "10"}}) {
    const Setting setting = priced(column, value);
    EXPECT_EQ(setting.winners_changed().value(), 0.5) << column;
    EXPECT_NEAR(setting.hides_prevented().value(), 0.02 / 0.033, 0.01) << column;
  }
  EXPECT_EQ(ValueOf(Replay("", "1,loud,1000,0.5\n")).warnings(0).code(),
            v1::Warning::AUCTIONS_LACK_FEATURE);
  EXPECT_THAT(
      Outcome(Replay(",age", "1,loud,1000,0.5,old\n1,calm,960,0.5,young\n")),
      HasSubstr("auctions.csv:3: column age: auction \"1\" has \"young\" here but \"old\""));
  EXPECT_THAT(Outcome(Replay(",user_features", "1,loud,1000,0.5,young\n")),
              HasSubstr("not a JSON object"));
}

TEST_F(HandReplay, ScoresANewAdFromItsLoggedFeatures) {
  EXPECT_EQ(Changed(",ad_features", "1,loud,1000,0.5,\n1,other,960,0.5,\n"), 0);
  EXPECT_EQ(Changed(",ad_features",
                    "1,loud,1000,0.5,\n1,other,960,0.5,\"{\"\"format\"\":\"\"text\"\"}\"\n"),
            1);
}

TEST_F(HandReplay, LeavesOutTheCandidatesThatTheServerWouldReject) {
  const v1::ReplayResult replay = ValueOf(Replay(",age",
                                                 "1,loud,1000,0.5,x\n1,calm,960,0.5,x\n1,other,0,0."
                                                 "5,x\n2,other,-5,0.5,x\n2,calm,9000,1.5,x\n"));
  EXPECT_EQ(Find(replay, "model", v1::BOUNDED_LOSS).winners_changed().value(), 1);
  ASSERT_EQ(replay.warnings_size(), 1);
  EXPECT_EQ(replay.warnings(0).code(), v1::Warning::CANDIDATES_REJECTED);
  EXPECT_EQ(replay.warnings(0).value(), 3);
  EXPECT_THAT(Outcome(Replay("", "1,loud,1000,2\n")), HasSubstr("no candidate"));
  EXPECT_THAT(Outcome(Replay("", "1,loud,0.48,0.5\n")), HasSubstr("whole number"));
}

TEST_F(HandReplay, AFloorBelongsToItsRowWhateverTheOrder) {
  for (const char* column : {",floor_micros", ",candidate_floor_micros"}) {
    EXPECT_EQ(Changed(column, "1,calm,960,0.5,970\n1,loud,1000,0.5,0\n"), 0);
    EXPECT_EQ(Changed(column, "1,loud,1000,0.5,0\n1,calm,960,0.5,970\n"), 0);
    EXPECT_EQ(Changed(column, "1,loud,1000,0.5,970\n1,calm,960,0.5,0\n"), 1);
  }
  EXPECT_EQ(Changed(",floor_cpm_micros", "1,loud,1000,0.5,490000\n1,calm,960,0.5,490000\n"), 0);
}

TEST_F(HandReplay, ValuesAndPricesEachKindOfDemandAsTheServerDoes) {
  for (const char* calm : {"480000,,cpm,", "9600,0.5,CPA,0.1"}) {
    const Setting setting = Under(v1::BOUNDED_LOSS, ",bid_type,p_conversion",
                                  fmt::format("1,loud,1000,0.5,,\n1,calm,{}\n", calm));
    EXPECT_NEAR(setting.ecpi_loss().value(), 0.04, 1e-9) << calm;
    EXPECT_NEAR(setting.paid_loss().value(), 1 - 475.0 / 480, 0.002) << calm;
  }
  EXPECT_NEAR(Under(v1::BOUNDED_LOSS, ",first_price", "1,loud,1000,0.5,1\n1,calm,960,0.5,0\n")
                  .paid_loss()
                  .value(),
              0.05, 0.002);
  EXPECT_EQ(Changed(",priority", "1,loud,1000,0.5,1\n1,calm,960,0.5,0\n"), 0);
  // With tiers, a bid of 0 is a house ad.
  EXPECT_EQ(
      ValueOf(Replay(",priority,age", "1,loud,1000,0.5,1,x\n1,calm,0,,0,x\n")).warnings_size(), 0);
}

class SimulatedReplay : public testing::Test {
 protected:
  void SimulateWorld(SimulateOptions world) {
    world.clicks = world.impressions = 0;
    ASSERT_EQ(Outcome(Simulate(world, folder.Path(""))), "OK");
  }
  v1::ReplayResult ByTruth(ReplayOptions changed) const {
    changed.truth_path = folder.Path("truth_auctions.csv");
    return ValueOf(RunReplay(changed));
  }

  ScratchFolder folder;
  ReplayOptions options = {.auction_paths = {folder.Path("auctions.csv")},
                           .feedback = {{folder.Path("feedback.csv")},
                                        {folder.Path("ads.csv")},
                                        HideWorld::kUserFeatures,
                                        HideWorld::kAdFeatures},
                           .taus = {0.3},
                           .hide_prices_micros = {500'000}};
};

TEST_F(SimulatedReplay, CrossValidationFindsTheTrueCutAndTheServedModelsLoss) {
  SimulateWorld({.auctions = 6000, .mixed_demand = true, .hides = {.ads = 150, .user_spread = 1}});
  const v1::ReplayResult judged = ValueOf(RunReplay(options));
  const v1::ReplayResult truly = ByTruth(options);
  EXPECT_EQ(judged.judge(), v1::ReplayResult::CROSS_VALIDATION);
  EXPECT_EQ(judged.warnings_size(), 0);
  for (const Setting& setting : judged.sweep()) {
    const Setting& real = Find(truly, setting.estimate(), setting.rule());
    const v1::Figure& cut = setting.hides_prevented();
    EXPECT_EQ(setting.paid_loss().value(), real.paid_loss().value());
    if (setting.rule() == v1::QUALITY_DISCOUNTED) continue;
    EXPECT_NEAR(cut.value(), real.hides_prevented().value(), cut.upper() - cut.lower())
        << setting.estimate();
    EXPECT_LT(cut.upper() - cut.lower(), 0.1) << setting.estimate();
  }
  const auto cut = [&](std::string_view estimate) {
    return Find(truly, estimate, v1::BOUNDED_LOSS).hides_prevented().value();
  };
  EXPECT_GT(cut("true"), cut("joint"));
  EXPECT_GT(cut("joint"),
            std::max({cut("two-stage"), cut("biased"), cut("uncorrected"), cut("raw")}));
}

TEST_F(SimulatedReplay, DoesNotPraiseLuckWhereAllAdsAreAlike) {
  SimulateWorld({.auctions = 2000, .hides = {.ads = 400}});
  Random random(1);
  options.estimates = {"raw"};
  constexpr int kLogs = 20;
  double mean_cut = 0;
  int covered = 0;
  for (int log = 0; log < kLogs; ++log) {
    std::string feedback = "ad_id,impressions,hides\n";
    for (int ad = 1001; ad <= 1400; ++ad)
      feedback += fmt::format("{},3000,{}\n", ad, std::binomial_distribution(3000, 0.001)(random));
    options.feedback = {{folder.Write("alike.csv", feedback)}};
    const v1::Figure cut =
        Find(ValueOf(RunReplay(options)), "raw", v1::BOUNDED_LOSS).hides_prevented();
    mean_cut += cut.value() / kLogs;
    covered += cut.lower() < 0 && cut.upper() > 0 ? 1 : 0;
  }
  // Judged by the hides that chose them, the winners would seem to prevent about half.
  EXPECT_NEAR(mean_cut, 0, 0.04);
  EXPECT_GE(covered, 18);
}

TEST_F(SimulatedReplay, ContextPreventsTheSameHidesForFarLessRevenue) {
  SimulateWorld({.auctions = 8000, .hides = {.ads = 200, .user_spread = 1.5}});
  options.goal.emplace().set_hide_cut(0.2);
  const auto loss = [&](const std::string& estimate) {
    options.estimates = {estimate};
    const Setting tuned = ByTruth(options).tuned();
    EXPECT_NEAR(tuned.hides_prevented().value(), 0.2, 0.01);
    return tuned.ecpi_loss().value();
  };
  EXPECT_LT(loss("joint"), 0.5 * loss("joint-per-ad"));
  options.goal->set_hide_cut(0.9);
  EXPECT_THAT(Outcome(RunReplay(options)), HasSubstr("no setting prevents 90"));
}

TEST_F(SimulatedReplay, ALimitOnTheLossKeepsAMarginForFreshAuctions) {
  SimulateWorld({.auctions = 10'000, .hides = {.ads = 300, .hides_per_ad = 1.5}});
  options.estimates = {"joint"};
  options.goal.emplace().set_max_loss(0.01);
  const v1::Figure loss = ValueOf(RunReplay(options)).tuned().paid_loss();
  EXPECT_NEAR(loss.value() + 2 * (loss.upper() - loss.value()), 0.0098, 0.0002);
}

}  // namespace
}  // namespace adrank
