#include "core/model/model_file.h"

#include "core/base/file.h"
#include "core/bill/biller.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::HasSubstr;
namespace fs = std::filesystem;

std::string SmallFile() {
  auto model = FromJson<v1::Model>(kSmallModel);
  return ValueOf(EncodeModel(model));
}

std::string Decoded(std::string_view bytes) {
  v1::Model model;
  const absl::Status status = DecodeModel(bytes, model);
  return status.ok() ? ToJson(model) : "error: " + MessageOf(status);
}

TEST(ModelFile, ReadsBackWhatWasWritten) {
  EXPECT_EQ(Decoded(SmallFile()), ToJson(FromJson<v1::Model>(kSmallModel)));
}

TEST(ModelFile, IsRefusedWhenCutAnywhereOrWithAnyBitFlipped) {
  const std::string whole = SmallFile();
  for (size_t i = 0; i < whole.size(); ++i) {
    ASSERT_THAT(Decoded(whole.substr(0, i)), HasSubstr(i == 0 ? "empty" : "truncated")) << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = whole;
      damaged[i] = static_cast<char>(damaged[i] ^ (1 << bit));
      ASSERT_THAT(Decoded(damaged), testing::StartsWith("error")) << i;
    }
  }
}

TEST(ModelFile, KeepsAHistoryThatAServerDoesNotReadAndAFitChecks) {
  auto model = FromJson<v1::Model>(kSmallModel);
  const std::string whole = ValueOf(EncodeModel(model, {"of clicks", "of hides"}));
  EXPECT_EQ(ValueOf(DecodeHistory(whole)).clicks, "of clicks");
  EXPECT_EQ(ValueOf(DecodeHistory(whole)).hides, "of hides");
  EXPECT_EQ(ValueOf(DecodeHistory(SmallFile())).clicks, "");

  const fs::path path = fs::path(testing::TempDir()) / "adrank_model_with_history.bin";
  ASSERT_EQ(Outcome(WriteFile(path, whole)), "OK");
  const std::string served = ValueOf(ReadServedBytes(path));
  fs::remove(path);
  EXPECT_THAT(served, testing::Not(HasSubstr("of clicks")));
  EXPECT_EQ(Decoded(served), Decoded(SmallFile()));
  for (size_t i = served.size(); i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] = static_cast<char>(damaged[i] ^ 1);
    EXPECT_THAT(Outcome(DecodeHistory(damaged)), HasSubstr("history")) << i;
    EXPECT_THAT(Outcome(DecodeHistory(whole.substr(0, i))), HasSubstr("history")) << i;
    EXPECT_EQ(Decoded(damaged), Decoded(whole)) << i;
  }
}

TEST(ModelFile, OfANewerFormatOrOfAnotherKindSaysSo) {
  v1::ModelFile file;
  ASSERT_TRUE(file.ParseFromString(SmallFile()));
  file.set_format_version(kModelFormatVersion + 1);
  EXPECT_THAT(Decoded(file.SerializeAsString()), HasSubstr("upgrade adrank"));
  EXPECT_THAT(Decoded(kSmallModel), HasSubstr("adrank model pack"));
}

TEST(ModelFile, ANumberThatIsLeftOutRepeatedOrOutOfRangeIsNamed) {
  using Change = void (*)(v1::Model&);
  for (const auto& [change, message] : std::vector<std::pair<Change, std::string>>{
           {[](v1::Model& m) { m.clear_default_threshold_ms(); },
            "default_threshold_ms is missing"},
           {[](v1::Model& m) { m.clear_default_hide_rate(); }, "default_hide_rate is missing"},
           {[](v1::Model& m) { m.mutable_apps(0)->clear_discount_factor(); },
            R"(apps[0] ("news"): discount_factor is missing)"},
           {[](v1::Model& m) { m.mutable_apps(0)->set_discount_factor(79); },
            "discount_factor is 79"},
           {[](v1::Model& m) { m.mutable_apps(1)->set_threshold_ms(-1); }, "threshold_ms is -1"},
           {[](v1::Model& m) { m.mutable_apps(0)->mutable_segments(0)->clear_threshold_ms(); },
            "segments[0]"},
           {[](v1::Model& m) { m.mutable_apps(1)->set_app_id("news"); }, "app_id appears twice"},
           {[](v1::Model& m) { m.mutable_ads(0)->set_hide_rate(NAN); }, "hide_rate is nan"},
           {[](v1::Model& m) { m.mutable_ads(0)->clear_hide_rate(); }, "hide_rate is missing"},
           {[](v1::Model& m) { m.set_pivot_app_id("gone"); }, "pivot_app_id"},
           {[](v1::Model& m) { m.set_version(std::string(65, 'v')); }, "version"},
           {[](v1::Model& m) { m.mutable_feature_model()->mutable_pairs(0)->set_second_level(2); },
            "pairs"},
           {[](v1::Model& m) { m.mutable_feature_model()->mutable_features(1)->add_bin_edges(0); },
            "ascending"},
           {[](v1::Model& m) {
              m.mutable_feature_model()->mutable_user_offsets(0)->set_weight(0.5);
            },
            "weights"}}) {
    auto model = FromJson<v1::Model>(kSmallModel);
    change(model);
    EXPECT_THAT(Outcome(EncodeModel(model)), HasSubstr(message));
  }
}

TEST(ModelFile, WithoutAVersionIsNamedAfterItsContent) {
  const auto version = [](int32_t threshold_ms) {
    auto model = FromJson<v1::Model>(kSmallModel);
    model.clear_version();
    model.set_default_threshold_ms(threshold_ms);
    EXPECT_EQ(Outcome(EncodeModel(model)), "OK");
    return model.version();
  };
  EXPECT_EQ(version(1), version(1));
  EXPECT_NE(version(1), version(2));
}

// The files under tests/data are never rewritten: each later release must still read them whole.
TEST(ReleasedFormats, Version1StillOpensAndBills) {
  const v1::Model model = ValueOf(ReadModel(ADRANK_SOURCE_DIR "/tests/data/model-v1.bin"));
  EXPECT_EQ(ToJson(model), ToJson(FromJson<v1::Model>(
                               ValueOf(ReadFile(ADRANK_SOURCE_DIR "/tests/data/model-v1.json")))));
  const Snapshot snapshot =
      MakeSnapshot(model, ValueOf(ReadFile(ADRANK_SOURCE_DIR "/tests/data/policy-v1.json")));
  EXPECT_EQ(ValueOf(snapshot.policies->Resolve("games", "gentle")).auction.hide_price_micros,
            2'500'000);
  v1::Charge charge;
  EXPECT_EQ(Outcome(Biller().Bill(
                snapshot, "",
                FromJson<v1::Click>(R"({"app_id": "news", "cpc_micros": 1000, "dwell_ms": 1799,
      "billing_token": "CgJ2MRABGIgOIPCbMHCYAeuO-sDnMhE0mw"})"),
                charge)),
            "OK");
  EXPECT_EQ(charge.charge_micros(), 790);
}

// `adrank fit` made it from simulated logs, with a context, groups and both histories.
TEST(ReleasedFormats, Version2StillOpensWithItsHistories) {
  ModelHistory history;
  const v1::Model model =
      ValueOf(ReadModel(ADRANK_SOURCE_DIR "/tests/data/model-v2.bin", &history));
  EXPECT_EQ(ToJson(model), ToJson(FromJson<v1::Model>(
                               ValueOf(ReadFile(ADRANK_SOURCE_DIR "/tests/data/model-v2.json")))));
  EXPECT_FALSE(history.clicks.empty());
  EXPECT_FALSE(history.hides.empty());
}

TEST(AtomicFile, LeavesTheOldFileUntilCommitAndNothingElseBehind) {
  const ScratchFolder folder;
  const std::string path = folder.Write("file", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder.Path("link"));
  ValueOf(AtomicFile::Create(path)).Write("abandoned");
  EXPECT_EQ(ValueOf(ReadFile(path)), "old");
  EXPECT_EQ(Outcome(WriteFile(folder.Path("link"), "new")), "OK");
  EXPECT_EQ(ValueOf(ReadFile(path)), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.Path("")), {}), 2);
  EXPECT_THAT(Outcome(WriteFile("/dev/full", "x")), HasSubstr("No space"));
}

}  // namespace
}  // namespace adrank
