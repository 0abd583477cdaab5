// Shedding, on a clock that the test moves.
#include "server/transport/call_table.h"

#include <gtest/gtest.h>

#include <deque>

namespace adrank {
namespace {

using namespace std::chrono_literals;

class Shedding : public testing::Test {
 protected:
  // A connection whose calls have each taken `work`.
  CallTable& Connection(Duration work) {
    CallTable& table = tables_.emplace_back(worker_);
    for (int i = 0; i < 100; ++i) table.Learn(kShortLane, work);
    return table;
  }

  // How many of `count` calls that come at once are let into the queue.
  int Offer(CallTable& table, int count, std::optional<Duration> timeout) {
    int admitted = 0;
    for (int i = 0; i < count; ++i) {
      Call& call = table.Open(1);
      if (timeout) call.deadline = worker_.now + *timeout;
      if (table.Admit(call, kShortLane)) {
        table.MoveTo(call, kShortTurn);
        ++admitted;
      } else {
        table.Close(call);
      }
    }
    return admitted;
  }

  PortStats stats_;
  WorkerState worker_ = {{}, stats_};
  std::deque<CallTable> tables_;
};

TEST_F(Shedding, QueuesWhatCanStartWithinHalfItsTime) {
  EXPECT_EQ(Offer(Connection(1ms), 100, 50ms), 25);
}

TEST_F(Shedding, NeverRefusesACallWithoutADeadline) {
  CallTable& table = Connection(1s);
  EXPECT_EQ(Offer(table, 100, std::nullopt), 100);
  worker_.now += 1h;
  EXPECT_FALSE(table.IsTooLate(table.First(kShortTurn)));
}

TEST_F(Shedding, DoesNotChargeOneConnectionForAnothersQueue) {
  EXPECT_EQ(Offer(Connection(1ms), 128, std::nullopt), 128);
  EXPECT_EQ(Offer(Connection(5us), 128, 50ms), 128);
}

TEST_F(Shedding, LeavesEachOfManyBusyConnectionsAShorterQueue) {
  for (int i = 0; i < 31; ++i) EXPECT_EQ(Offer(Connection(1ms), 1, 50ms), 1);
  EXPECT_EQ(Offer(Connection(1ms), 100, 50ms), 1);
}

TEST_F(Shedding, IsNotStartedByOneSlowCall) {
  CallTable& table = Connection(5us);
  table.Learn(kShortLane, 1s);
  EXPECT_EQ(Offer(table, 128, 50ms), 128);
}

TEST_F(Shedding, DropsALateCallOnlyIfOthersGainByIt) {
  CallTable& table = Connection(1ms);
  Offer(table, 1, 50ms);
  worker_.now += 30ms;
  EXPECT_FALSE(table.IsTooLate(table.First(kShortTurn)));
  Offer(table, 5, 50ms);
  EXPECT_TRUE(table.IsTooLate(table.First(kShortTurn)));
}

TEST_F(Shedding, LeavesNothingCountedOnceTheConnectionsHaveGone) {
  Offer(Connection(1ms), 100, 50ms);
  Offer(Connection(2ms), 100, 50ms);
  EXPECT_GT(worker_.buffered_bytes(), 0);
  tables_.clear();
  EXPECT_EQ(worker_.buffered_bytes(), 0);
  EXPECT_EQ(worker_.backlog[kShortLane], 0s);
  EXPECT_EQ(worker_.contenders[kShortLane], 0);
}

}  // namespace
}  // namespace adrank
