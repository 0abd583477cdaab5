#include "server/reload/refresher.h"

#include <sched.h>

#include <semaphore>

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
    return ValueOf(refresher_.Reload({}, [] { return false; }));
  }

  void Serve(std::initializer_list<std::string> versions) {
    for (const std::string& version : versions) {
      Put(version);
      if (refresher_.state().model == nullptr) {
        ASSERT_EQ(Outcome(refresher_.Start()), "OK");
      }
      ASSERT_EQ(Reload().model_version(), version);
    }
  }

  absl::StatusOr<v1::RollbackModelResponse> Rollback(bool expired = false) {
    return refresher_.Rollback("", [=] { return expired; });
  }

  // What a worker would answer from.
  std::string Served() { return refresher_.cell().Read(0)->snapshot.model->version; }

  ScratchFolder folder_;
  SeriesNames apps_{"", 10};
  SeriesNames policies_{"", 10};
  Refresher refresher_{
      FileOptions{folder_.Path("model.bin"), "", "", "", 3600}, {}, 1, apps_, policies_};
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
  EXPECT_EQ(refresher_.state().previous_model, nullptr);
  Put("v2");
  EXPECT_THAT(Outcome(refresher_.Reload({}, [] { return false; })), HasSubstr("was rolled back"));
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
  ASSERT_EQ(Outcome(refresher_.Start()), "OK");
  EXPECT_EQ(Served(), "v2");
  EXPECT_TRUE(refresher_.state().from_archive);
  EXPECT_THAT(refresher_.SourceStatuses().front().error, HasSubstr("truncated"));

  Serve({"v5"});
  EXPECT_FALSE(refresher_.state().from_archive);
  EXPECT_EQ(ValueOf(Rollback()).model_version(), "v2");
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
