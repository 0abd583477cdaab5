#include "server/reload/refresher.h"

#include <sched.h>

#include <semaphore>
#include <thread>

#include "core/base/file.h"
#include "core/model/model_file.h"
#include "server/process/background.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::HasSubstr;

std::string ModelBytes(const std::string& version) {
  auto model = FromJson<v1::Model>(kSmallModel);
  model.set_version(version);
  return ValueOf(EncodeModel(model));
}

class RefresherTest : public testing::Test {
 protected:
  void Put(const std::string& version) const { folder_.Write("model.bin", ModelBytes(version)); }

  // Puts a model in the archive, as `adrank model publish` does.
  std::string Archive(uint64_t number, const std::string& version, bool rejected = false) const {
    const std::string bytes = ModelBytes(version);
    const ArchivedModel entry = {number, StableHash(bytes), version, rejected};
    return folder_.Write("model.bin.archive/" + entry.FileName(), bytes);
  }

  v1::ReloadModelResponse Reload() {
    return ValueOf(refresher_->Reload({}, [] { return false; }));
  }

  void Serve(std::initializer_list<std::string> versions) {
    for (const std::string& version : versions) {
      Put(version);
      if (refresher_->state().model == nullptr) {
        ASSERT_EQ(Outcome(refresher_->Start()), "OK");
      }
      ASSERT_EQ(Reload().model_version(), version);
    }
  }

  absl::StatusOr<v1::RollbackModelResponse> Rollback(bool expired = false) {
    return refresher_->Rollback("", [=] { return expired; });
  }

  // What a worker would answer from.
  std::string Served() { return refresher_->cell().Read(0)->snapshot.model->version; }

  // Replaces the refresher with one that is yet to start.
  void Renew(const std::string& state_folder) {
    refresher_.emplace(FileOptions{folder_.Path("model.bin"), "", "", "", 3600, state_folder},
                       std::vector<FileSource>(), 1, apps_, policies_);
  }

  void SetUp() override { Renew(""); }

  ScratchFolder folder_;
  SeriesNames apps_{"", 10};
  SeriesNames policies_{"", 10};
  std::optional<Refresher> refresher_;
};

TEST_F(RefresherTest, RollsBackOnceAndKeepsTheRejectedModelOut) {
  Serve({"v1", "v2", "v3"});
  EXPECT_EQ(ValueOf(Rollback()).rejected_model_version(), "v3");
  EXPECT_THAT(Outcome(Rollback()), HasSubstr("no previous model"));
  EXPECT_TRUE(Reload().rolled_back());
  EXPECT_EQ(Served(), "v2");
  Serve({"v4"});
  Put("v3");
  EXPECT_EQ(Reload().model_version(), "v4");
}

TEST_F(RefresherTest, DoesNotRollBackForACallerThatHasGivenUp) {
  Serve({"v1", "v2"});
  EXPECT_TRUE(absl::IsDeadlineExceeded(Rollback(true).status()));
  EXPECT_EQ(Served(), "v2");
}

TEST_F(RefresherTest, HasNoWayBackToAModelThatWasRolledBackInTheArchive) {
  Serve({"v2"});
  Archive(2, "v2", true);
  Serve({"v1"});
  EXPECT_EQ(refresher_->state().previous_model, nullptr);
  Put("v2");
  EXPECT_THAT(Outcome(refresher_->Reload({}, [] { return false; })), HasSubstr("was rolled back"));
  EXPECT_EQ(Served(), "v1");
}

TEST_F(RefresherTest, KeepsTheGoodModelAsItsWayBackWhenItMissedARollback) {
  Serve({"v1", "v2"});
  Archive(2, "v2", true);
  Serve({"v3"});
  EXPECT_EQ(ValueOf(Rollback()).model_version(), "v1");
}

TEST_F(RefresherTest, LeavesAModelThatTheArchiveRejectsEvenForAFileThatItKeepsOut) {
  Serve({"v1", "v2"});
  ValueOf(Rollback());
  Serve({"v3"});
  Archive(3, "v3", true);
  Put("v2");
  EXPECT_EQ(Reload().model_version(), "v1");
}

TEST_F(RefresherTest, StartsOnTheNewestArchivedModelThatIsWholeAndNotRejected) {
  Archive(1, "v1");
  Archive(2, "v2");
  std::filesystem::resize_file(Archive(3, "v3"), 50);
  Archive(4, "v4", true);
  folder_.Write("model.bin", ModelBytes("v5").substr(0, 50));
  ASSERT_EQ(Outcome(refresher_->Start()), "OK");
  EXPECT_EQ(Served(), "v2");
  EXPECT_TRUE(refresher_->state().from_archive);
  EXPECT_THAT(refresher_->SourceStatuses().front().error, HasSubstr("truncated"));

  Serve({"v5"});
  EXPECT_FALSE(refresher_->state().from_archive);
  EXPECT_EQ(ValueOf(Rollback()).model_version(), "v2");
}

// A refresher with a state folder, and a model file that has no archive.
class RestartTest : public RefresherTest {
 protected:
  void SetUp() override { Renew(folder_.Path("state")); }

  // Returns the version that is then served, or the error.
  std::string Restart() {
    SetUp();
    const absl::Status status = refresher_->Start();
    return status.ok() ? Served() : Outcome(status);
  }

  void Damage() const { folder_.Write("model.bin", ModelBytes("any").substr(0, 50)); }

  std::vector<std::filesystem::path> Copies() const {
    std::vector<std::filesystem::path> copies;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.Path("state"))) {
      if (entry.path().extension() == ".model") copies.push_back(entry);
    }
    return copies;
  }
};

TEST_F(RestartTest, ServesWhatItServedBeforeWhenTheFileIsDamaged) {
  Archive(1, "older");
  Serve({"v1", "v2", "v3", "v2"});
  Damage();
  EXPECT_EQ(Restart(), "v2");
  EXPECT_TRUE(refresher_->state().from_archive);
  Serve({"v4", "v5"});
  EXPECT_EQ(Copies().size(), 2);
}

TEST_F(RestartTest, KeepsARollbackInForceUntilItIsEnded) {
  Serve({"v1", "v2"});
  ValueOf(Rollback());
  for (int restarts = 0; restarts < 2; ++restarts) {
    EXPECT_EQ(Restart(), "v1");
    EXPECT_TRUE(refresher_->state().rolled_back);
    EXPECT_FALSE(refresher_->state().from_archive);
  }
  Damage();
  EXPECT_EQ(Restart(), "v1");

  Put("v2");
  v1::ReloadModelRequest request;
  request.set_end_rollback(true);
  EXPECT_EQ(ValueOf(refresher_->Reload(request, [] { return false; })).model_version(), "v2");
  EXPECT_EQ(Restart(), "v2");
}

TEST_F(RestartTest, RefusesToStartWithOnlyARejectedModel) {
  Serve({"v1", "v2"});
  ValueOf(Rollback());
  for (const std::filesystem::path& copy : Copies()) std::filesystem::resize_file(copy, 50);
  EXPECT_THAT(Restart(), HasSubstr("`adrank call rollback` rejected this model"));
  Archive(1, "published");
  Archive(2, "v2");
  EXPECT_EQ(Restart(), "published");
}

TEST_F(RestartTest, DoesNotStartOnACopyThatTheArchiveRejects) {
  Serve({"v1", "v2"});
  Archive(2, "v2", true);
  EXPECT_EQ(Restart(), "v1");
}

TEST_F(RestartTest, GoesOnServingWhenItCannotSave) {
  folder_.Write("state", "a file where the folder should be");
  Serve({"v1", "v2"});
  EXPECT_EQ(ValueOf(Rollback()).model_version(), "v1");
  EXPECT_FALSE(refresher_->state_saved());
  std::filesystem::remove(folder_.Path("state"));
  Serve({"v3"});
  EXPECT_TRUE(refresher_->state_saved());
}

// Also run under ThreadSanitizer. The models are large enough to load in the background.
TEST_F(RestartTest, NeverServesARejectedModelWhileLoadsAndRollbacksRace) {
  constexpr int kVersions = 30;
  auto model = FromJson<v1::Model>(kSmallModel);
  for (int number = 0; number < 4000; ++number) {
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(fmt::format("ad{}", number));
    ad.set_hide_rate(0.001);
  }
  Serve({"first"});
  std::atomic<bool> done = false;
  std::jthread publisher([&] {
    for (int version = 0; version < kVersions; ++version) {
      model.set_version(fmt::format("v{}", version));
      EXPECT_EQ(Outcome(WriteFile(folder_.Path("model.bin"), ValueOf(EncodeModel(model)))), "OK");
      Reload();
    }
    done = true;
  });
  std::set<std::string> rejected;
  const auto roll_back = [&] {
    if (const auto reply = Rollback(); reply.ok()) rejected.insert(reply->rejected_model_version());
  };
  while (!done) {
    EXPECT_FALSE(rejected.contains(Served()));
    EXPECT_THAT(refresher_->SourceStatuses().front().error, testing::IsEmpty());
    if (refresher_->state().previous_model != nullptr) roll_back();
    refresher_->RequestReload();
  }
  roll_back();
  EXPECT_FALSE(rejected.empty());
  const std::string served = Served();
  EXPECT_EQ(Restart(), served);
}

TEST(FileSource, FailsOnlyTheLoadWhenAThreadCannotBeStarted) {
  const ScratchFolder folder;
  const auto load = [](const FileContents&, bool) -> absl::StatusOr<std::string> {
    throw std::system_error(EAGAIN, std::generic_category());
  };
  FileSource source("policy", {folder.Write("policy.json", "{}")}, load);
  EXPECT_THAT(Outcome(source.Refresh(true)), HasSubstr("short of threads or memory"));
  EXPECT_THAT(Outcome(source.Validate()), HasSubstr("short of threads or memory"));
}

// Sleeps until it is told to stop, which looks the same from outside as getting no CPU.
void Starve(const std::stop_token& stop) {
  std::binary_semaphore stopped(0);
  const std::stop_callback wake(stop, [&] { stopped.release(); });
  stopped.acquire();
}

TEST(Background, BeginsAgainWithAShareOfTheCpuWhenItsIdleThreadStarves) {
  const auto policy = Background().Run<int>([](const std::stop_token& stop) {
    if (sched_getscheduler(0) == SCHED_IDLE) Starve(stop);
    return sched_getscheduler(0);
  });
  EXPECT_EQ(ValueOf(policy), SCHED_BATCH);
}

TEST(Background, GivesUpWorkThatIsCancelled) {
  std::stop_source cancel;
  const auto work = [&](const std::stop_token& stop) {
    cancel.request_stop();
    Starve(stop);
    return 0;
  };
  EXPECT_TRUE(absl::IsCancelled(Background().Run<int>(work, cancel.get_token()).status()));
}

}  // namespace
}  // namespace adrank
