// One immutable value that a fixed set of readers use without locks while one writer replaces it.
//
//   SnapshotCell<Snapshot> cell(std::move(first), worker_count);
//   { auto pin = cell.Read(worker_index); Answer(*pin); }   // On a worker.
//   cell.Publish(std::move(next));                          // On the refresher.
//
// Invariants:
//  1. Each reader index belongs to one thread, which holds at most one Pin at a time.
//  2. A reader uses a value only after it has put it in its slot and then seen it still current.
//  3. The writer frees a value only after it has replaced it and then seen it in no slot.
//  4. The four operations of 2 and 3 are sequentially consistent, so either the reader sees the
//     replacement and tries again, or the writer sees the slot and waits.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

namespace adrank {

// Two 64-byte lines, because x86 prefetches them in pairs.
inline constexpr size_t kCacheLineBytes = 128;

template <typename T>
class SnapshotCell {
 public:
  class Pin {
   public:
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    // Pairs with the load in Publish: all reads of the value come before it is freed.
    ~Pin() { slot_.store(nullptr, std::memory_order_release); }

    const T& operator*() const { return *value_; }
    const T* operator->() const { return value_; }

   private:
    friend SnapshotCell;
    Pin(std::atomic<const T*>& slot, const T* value) : slot_(slot), value_(value) {}

    std::atomic<const T*>& slot_;
    const T* value_;
  };

  SnapshotCell(std::unique_ptr<const T> first, size_t reader_count)
      : current_(first.get()), slots_(reader_count), owned_(std::move(first)) {}

  // Never blocks, allocates or frees.
  Pin Read(size_t reader) {
    std::atomic<const T*>& slot = slots_[reader].value;
    const T* value = current_.load(std::memory_order_relaxed);  // A guess, checked below.
    while (true) {
      slot.store(value);
      const T* confirmed = current_.load();
      if (confirmed == value) return Pin(slot, confirmed);
      value = confirmed;
    }
  }

  // Makes `next` current, waits for the readers of the old value, and frees it on this thread.
  // One thread at a time may call it.
  void Publish(std::unique_ptr<const T> next) {
    current_.store(next.get());
    for (const Slot& slot : slots_) {
      while (slot.value.load() == owned_.get()) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
    owned_ = std::move(next);
  }

 private:
  struct alignas(kCacheLineBytes) Slot {
    std::atomic<const T*> value = nullptr;
  };
  static_assert(std::atomic<const T*>::is_always_lock_free);

  alignas(kCacheLineBytes) std::atomic<const T*> current_;
  std::vector<Slot> slots_;
  std::unique_ptr<const T> owned_;
};

}  // namespace adrank
