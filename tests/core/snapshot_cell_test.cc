// It links neither gRPC nor oneTBB, so that it can run under ThreadSanitizer.
#include "core/base/snapshot_cell.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace adrank {
namespace {

// Its plain fields let a sanitizer see any read that races with their destruction.
struct Value {
  Value(int generation, std::thread::id& freed_on) : words(16, generation), freed_on(freed_on) {}
  ~Value() {
    std::ranges::fill(words, -1);
    freed_on = std::this_thread::get_id();
  }

  std::vector<int> words;
  std::thread::id& freed_on;
};

TEST(SnapshotCell, ReadersRacingThousandsOfSwapsSeeOnlyWholeValuesInOrder) {
  constexpr int kReaders = 3;
  constexpr int kSwaps = 3000;
  std::thread::id freed_on;
  SnapshotCell<Value> cell(std::make_unique<Value>(0, freed_on), kReaders);
  std::atomic<int> faults = 0;
  std::atomic<int> reads = 0;
  std::vector<std::jthread> readers;
  readers.reserve(kReaders);
  for (int reader = 0; reader < kReaders; ++reader) {
    readers.emplace_back([&, reader] {
      for (int last = 0; last < kSwaps; std::this_thread::yield()) {
        const auto pin = cell.Read(reader);
        const int generation = pin->words.front();
        if (reads.fetch_add(1, std::memory_order_relaxed) % 64 == 0) std::this_thread::yield();
        if (generation < last || std::ranges::count(pin->words, generation) != 16) ++faults;
        last = generation;
      }
    });
  }
  for (int generation = 1; generation <= kSwaps; ++generation) {
    while (reads.load(std::memory_order_relaxed) < generation) std::this_thread::yield();
    cell.Publish(std::make_unique<Value>(generation, freed_on));
    EXPECT_EQ(freed_on, std::this_thread::get_id());
  }
  readers.clear();
  EXPECT_EQ(faults, 0);
}

TEST(SnapshotCell, APinnedValueOutlivesItsReplacementAndHoldsUpNoOtherReader) {
  std::thread::id freed_on;
  SnapshotCell<Value> cell(std::make_unique<Value>(0, freed_on), 2);
  std::jthread writer;
  {
    const auto pin = cell.Read(0);
    writer = std::jthread([&] { cell.Publish(std::make_unique<Value>(1, freed_on)); });
    while (cell.Read(1)->words.front() == 0) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_EQ(pin->words.front(), 0);
    EXPECT_EQ(freed_on, std::thread::id());
  }
  const std::thread::id writer_id = writer.get_id();
  writer.join();
  EXPECT_EQ(freed_on, writer_id);
}

}  // namespace
}  // namespace adrank
