#include "models/rollout/publish.h"

#include <sys/resource.h>

#include <csignal>

#include "core/base/file.h"
#include "core/model/model_file.h"
#include "models/rollout/model_diff.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Result = v1::PublishResult;

// Twenty large apps, a small one, 200 ads and a feature.
v1::Model UsualModel(const std::string& version = "v1") {
  auto model = FromJson<v1::Model>(R"({"default_threshold_ms": 2100, "default_hide_rate": 0.001,
    "feature_model": {"intercept": -7, "features": [{"name": "format", "levels": [
      {"value": "text", "coefficient": -0.3}, {"value": "video", "coefficient": 0.4},
      {"value": "image", "coefficient": 0}]}]}})");
  model.set_version(version);
  for (int i = 0; i <= 20; ++i) {
    v1::App& app = *model.add_apps();
    app.set_app_id(i < 20 ? fmt::format("app{}", i) : "small");
    app.set_threshold_ms(1800);
    app.set_discount_factor(0.85);
    app.mutable_statistics()->set_clicks(i < 20 ? 50'000 : 300);
  }
  for (int i = 0; i < 200; ++i) {
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(std::to_string(i));
    ad.set_hide_rate(0.0003 + 7e-6 * i);
  }
  return model;
}

template <typename Message>
std::vector<std::string> Findings(const Message& result) {
  std::vector<std::string> findings;
  for (const v1::Warning& warning : result.warnings()) {
    findings.push_back(v1::Warning::Code_Name(warning.code()) + " " + warning.subject());
  }
  return findings;
}

std::vector<std::string> FindingsAfter(void (*change)(v1::Model&)) {
  v1::Model changed = UsualModel("v2");
  change(changed);
  return Findings(DiffModels(UsualModel(), changed));
}

TEST(DiffModels, PassesWhatARefitDoes) {
  v1::Model next = UsualModel("v2");
  next.mutable_apps(0)->set_threshold_ms(2000);
  next.mutable_apps(1)->set_discount_factor(0.8);
  next.mutable_apps(20)->set_discount_factor(1);
  next.mutable_ads(7)->set_hide_rate(0.01);
  next.mutable_ads()->DeleteSubrange(150, 50);
  next.mutable_feature_model()->set_intercept(-6.7);
  const v1::ModelDiff diff = DiffModels(UsualModel(), next);
  EXPECT_THAT(Findings(diff), IsEmpty());
  ASSERT_EQ(diff.apps_size(), 3);
  EXPECT_EQ(diff.apps(1).after().discount_factor(), 0.8);
  // Half of the accidents are under their median, and Phi(ln(1.8 / 30) / 1.3) of the visits.
  EXPECT_NEAR(diff.apps(0).before().accidental_share(), 0.2 * 0.5 + 0.8 * 0.0152, 0.003);
  EXPECT_EQ(diff.kept_ads(), 150);
  EXPECT_EQ(diff.ads(0).ad_id(), "7");
}

TEST(DiffModels, JudgesEachLargeAppByItself) {
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.mutable_apps(3)->set_discount_factor(1); }),
              ElementsAre("DISCOUNT_MOVES app3"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.mutable_apps(3)->set_threshold_ms(3600); }),
              ElementsAre("ACCIDENTAL_SHARE_MOVES app3"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.mutable_apps(3)->set_threshold_ms(900); }),
              ElementsAre("ACCIDENTAL_SHARE_MOVES app3"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.mutable_apps()->DeleteSubrange(3, 1); }),
              ElementsAre("DISCOUNT_MOVES app3"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) {
                *m.mutable_apps(3)->add_segments() =
                    FromJson<v1::Segment>(R"({"segment": "tv", "threshold_ms": 0})");
              }),
              ElementsAre("ACCIDENTAL_SHARE_MOVES app3/tv"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.set_default_threshold_ms(600'000); }),
              ElementsAre("ACCIDENTAL_SHARE_MOVES (unknown)", "THRESHOLD_IMPLAUSIBLE (unknown)"));
}

TEST(DiffModels, JudgesManySmallAppsByTheirMean) {
  v1::Model old_model = UsualModel();
  for (v1::App& app : *old_model.mutable_apps()) app.mutable_statistics()->set_clicks(500);
  v1::Model next = old_model;
  for (v1::App& app : *next.mutable_apps()) app.set_discount_factor(1);
  EXPECT_THAT(Findings(DiffModels(old_model, next)), ElementsAre("DISCOUNT_MOVES "));
}

TEST(DiffModels, JudgesKnownNewAndUnknownAds) {
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.set_default_hide_rate(0); }),
              ElementsAre("HIDE_RATES_MOVE unknown", "HIDE_RATES_IMPLAUSIBLE unknown"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.mutable_feature_model()->set_intercept(-50); }),
              ElementsAre("HIDE_RATES_MOVE new", "HIDE_RATES_IMPLAUSIBLE new"));
  EXPECT_THAT(
      FindingsAfter([](v1::Model& m) {
        m.mutable_feature_model()->mutable_features(0)->mutable_levels(0)->set_coefficient(-50);
      }),
      ElementsAre("HIDE_RATES_IMPLAUSIBLE new"));
  EXPECT_THAT(
      FindingsAfter([](v1::Model& m) {
        *m.mutable_feature_model()->mutable_context() = FromJson<v1::FeatureModel::Context>(
            R"({"intercept": -50, "features": [{"name": "age", "levels": [{"value": "30"}]}]})");
      }),
      ElementsAre("HIDE_RATES_IMPLAUSIBLE known"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) {
                for (v1::Ad& ad : *m.mutable_ads()) ad.set_hide_rate(4 * ad.hide_rate());
              }),
              ElementsAre("HIDE_RATES_MOVE known"));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) {
                for (v1::Ad& ad : *m.mutable_ads()) ad.set_hide_rate(0.002 - ad.hide_rate());
              }),
              ElementsAre("AD_ORDER_UNRELATED "));
  EXPECT_THAT(FindingsAfter([](v1::Model& m) { m.clear_ads(); }), ElementsAre("ADS_GONE "));
}

TEST(DiffModels, PassesTheFirstFitAfterANeutralModel) {
  const auto neutral =
      FromJson<v1::Model>(R"({"default_threshold_ms": 0, "default_hide_rate": 0})");
  EXPECT_THAT(Findings(DiffModels(neutral, UsualModel())), IsEmpty());
  EXPECT_THAT(Findings(DiffModels(UsualModel(), neutral)), testing::Contains("APPS_GONE "));
}

class PublishTest : public testing::Test {
 protected:
  std::string Write(const std::string& name, v1::Model model) const {
    return folder_.Write(name, ValueOf(EncodeModel(model, {"a history", ""})));
  }
  Result Try(const v1::Model& model, bool force = false) const {
    return ValueOf(Publish(Write("next", model), target_, force));
  }
  void PublishAll(std::initializer_list<std::string> versions) const {
    for (const std::string& version : versions) {
      ASSERT_EQ(Try(UsualModel(version)).outcome(), Result::PUBLISHED);
    }
  }
  std::string Live() const {
    ModelHistory history;
    const v1::Model model = ValueOf(ReadModel(target_.live, &history));
    EXPECT_EQ(history.clicks, "a history");
    return model.version();
  }
  std::vector<std::string> Versions() const {
    std::vector<std::string> lines;
    const v1::ModelVersions list = ValueOf(ListVersions(target_.live));
    for (const auto& one : list.versions()) {
      lines.push_back(one.version() + " " + v1::ModelVersions::State_Name(one.state()));
    }
    return lines;
  }

  ScratchFolder folder_;
  PublishTarget target_ = {folder_.Path("model.bin")};
};

TEST_F(PublishTest, GoesOneModelBackEachTimeAndNeverForwardAgain) {
  PublishAll({"v1", "v2", "../3 %2F.x"});
  EXPECT_EQ(Try(UsualModel("../3 %2F.x")).outcome(), Result::UNCHANGED);
  EXPECT_THAT(ValueOf(RollBack(target_, "")).rejected_versions(), ElementsAre("../3 %2F.x"));
  PublishAll({"v4"});
  EXPECT_EQ(ValueOf(RollBack(target_, "")).model_version(), "v2");
  EXPECT_THAT(Versions(),
              ElementsAre("v4 REJECTED", "../3 %2F.x REJECTED", "v2 LIVE", "v1 ARCHIVED"));
  ValueOf(RollBack(target_, ""));
  EXPECT_THAT(Outcome(RollBack(target_, "")), HasSubstr("no earlier model"));
  EXPECT_EQ(Live(), "v1");
}

TEST_F(PublishTest, ReturnsToANamedVersionAndCanBeRepeated) {
  PublishAll({"v1", "v2", "v3"});
  EXPECT_THAT(Outcome(RollBack(target_, "v0")), HasSubstr("adrank model versions"));
  EXPECT_THAT(ValueOf(RollBack(target_, "v1")).rejected_versions(), ElementsAre("v3", "v2"));
  EXPECT_EQ(ValueOf(RollBack(target_, "v1")).outcome(), Result::UNCHANGED);
  EXPECT_THAT(Outcome(RollBack(target_, "v2")), HasSubstr("was rolled back"));
  EXPECT_EQ(Live(), "v1");
}

TEST_F(PublishTest, RestoresTheLastPublishedModelOverADamagedOrMissingFile) {
  PublishAll({"v1", "v2"});
  fs::resize_file(target_.live, 100);
  EXPECT_EQ(ValueOf(RollBack(target_, "")).outcome(), Result::RESTORED);
  fs::remove(target_.live);
  EXPECT_EQ(ValueOf(RollBack(target_, "")).outcome(), Result::RESTORED);
  EXPECT_EQ(Live(), "v2");
}

TEST_F(PublishTest, RollsBackWhenNothingCanBeWritten) {
  PublishAll({"v1"});
  Write("model.bin", UsualModel("by hand"));
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit none = {0, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  const absl::StatusOr<Result> result = RollBack(target_, "");
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(Outcome(result), "OK");
  EXPECT_EQ(Live(), "v1");
  EXPECT_THAT(Versions(), ElementsAre("by hand REJECTED", "v1 LIVE"));
}

TEST_F(PublishTest, RefusesWhatItRefusedWhenTheLiveFileIsGone) {
  Write("model.bin", UsualModel());
  v1::Model wild = UsualModel("v2");
  wild.mutable_apps(0)->set_discount_factor(0.2);
  EXPECT_EQ(Try(wild).outcome(), Result::REFUSED);
  fs::remove(target_.live);
  EXPECT_THAT(Findings(Try(wild)), ElementsAre("DISCOUNT_MOVES app0"));
  EXPECT_FALSE(fs::exists(target_.live));
  EXPECT_EQ(Try(wild, true).outcome(), Result::PUBLISHED);
}

TEST_F(PublishTest, RefusesAnImplausibleFirstModel) {
  v1::Model wild = UsualModel();
  wild.set_default_hide_rate(0);
  EXPECT_THAT(Findings(Try(wild)), ElementsAre("HIDE_RATES_IMPLAUSIBLE unknown"));
  EXPECT_FALSE(fs::exists(target_.live));
}

TEST_F(PublishTest, RefusesAnOldNameAndAModelThatWasRolledBack) {
  PublishAll({"v1", "v2", "v3"});
  v1::Model renamed = UsualModel("v1");
  renamed.mutable_apps(0)->set_threshold_ms(1801);
  EXPECT_THAT(Findings(Try(renamed)), ElementsAre("VERSION_REUSED v1"));
  ValueOf(RollBack(target_, ""));
  EXPECT_THAT(Findings(Try(UsualModel("v3"))), ElementsAre("MODEL_WAS_ROLLED_BACK v3"));
  Try(UsualModel("v3"), true);
  EXPECT_THAT(Versions(), ElementsAre("v3 LIVE", "v2 ARCHIVED", "v1 ARCHIVED"));
}

TEST_F(PublishTest, RemembersARejectionAfterItHasDroppedTheModel) {
  target_.keep = 1;
  PublishAll({"v1", "v2"});
  ValueOf(RollBack(target_, ""));
  PublishAll({"v3"});
  ValueOf(RollBack(target_, ""));
  PublishAll({"v4"});
  EXPECT_TRUE(fs::is_empty(ValueOf(ListVersions(target_.live)).versions(2).path()));
  EXPECT_THAT(Findings(Try(UsualModel("v2"))), ElementsAre("MODEL_WAS_ROLLED_BACK v2"));
}

TEST_F(PublishTest, RefusesAFileWhoseHistoryIsCutShort) {
  const std::string path = Write("next", UsualModel());
  fs::resize_file(path, fs::file_size(path) - 1);
  EXPECT_THAT(Outcome(Publish(path, target_, true)), HasSubstr("history"));
}

TEST_F(PublishTest, KeepsAFileThatIsNotAModel) {
  folder_.Write("model.bin", "notes");
  EXPECT_THAT(Outcome(Publish(Write("next", UsualModel()), target_, false)), HasSubstr("--force"));
  Try(UsualModel(), true);
  EXPECT_EQ(ValueOf(ReadFile(folder_.Path("model.bin.archive/unusable"))), "notes");
}

TEST_F(PublishTest, CarriesOnWithAnArchiveOfRelease010) {
  Write("model.bin.archive/000001.model", UsualModel("v1"));
  Write("model.bin.archive/rejected.model", UsualModel("bad"));
  Write("model.bin", UsualModel("v2"));
  EXPECT_THAT(Versions(), ElementsAre("v2 LIVE", "v1 ARCHIVED"));
  PublishAll({"v3"});
  ValueOf(RollBack(target_, "v1"));
  EXPECT_THAT(Versions(), ElementsAre("v3 REJECTED", "v2 REJECTED", "v1 LIVE"));
}

TEST_F(PublishTest, LinksToAnArchiveElsewhereAndKeepsItSmall) {
  target_ = {target_.live, folder_.Path("old/models"), 1};
  PublishAll({"v1", "v2", "v3"});
  EXPECT_THAT(Versions(), ElementsAre("v3 LIVE", "v2 ARCHIVED"));
  EXPECT_EQ(ValueOf(RollBack({target_.live}, "")).model_version(), "v2");
}

}  // namespace
}  // namespace adrank
