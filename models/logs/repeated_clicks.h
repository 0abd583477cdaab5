// Finds the rows of a log that are one click, as when its dwell came late or a file came twice.
//
// Of such rows one stands for the click: a measured one before an unmeasured one, then one with a
// token, then the first. The click has the earliest of their days, and has converted if any of them
// says so. They contradict each other if they differ in app, ad, segment, policy, price or count,
// or have two dwells or two tokens.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "models/logs/click_columns.h"
#include "models/logs/sql.h"

namespace adrank {

// The first read of a log notes every row that has a key, in 32 bytes. If Settle then finds
// repeats, a second read applies its findings to each row.
class RepeatedClicks {
  // Keys are compared by 96 bits of their hash, and 10 more in their shard's number. The chance
  // that two of a billion clicks share them is below 10^-14.
  struct Note {
    uint64_t key_low;
    uint32_t key_high;
    uint32_t terms;  // A hash of all that must be equal.
    uint32_t token;  // A hash, or 0 for none.
    uint32_t dwell;  // kNoDwell, kNegativeDwell, or more than those for a measured one.
    uint64_t position : 44;
    uint64_t day : 17;       // Since 1970, or kNoDay.
    uint64_t converted : 2;  // 0 for not known, 1 for no, 2 for yes.
    uint64_t any_dwell : 1;  // Whether two dwells are no contradiction.
  };
  static_assert(sizeof(Note) == 32);

 public:
  // The notes of one chunk.
  class Batch {
   public:
    void Add(const Row& row, const LoggedClick& click);
    // Orders them by shard, beside other batches.
    void Flush();

   private:
    friend class RepeatedClicks;

    std::vector<Note> notes_;
    std::vector<uint16_t> shards_;        // By note, until Flush.
    std::vector<uint32_t> shard_starts_;  // After it.
    size_t last_position_ = 0;
  };

  // Takes the batches of the first read, in file order.
  void Commit(Batch batch, const Layout& layout);

  // Ends the first read, and frees its notes. Returns whether any key repeats.
  bool Settle();

  // In the second read, from any thread: passes over the row, refuses it, or completes its click.
  void Apply(Row& row, LoggedClick& click, const ClickColumns& columns) const;

 private:
  struct Click;
  // What the row that stands for a click learns from the others.
  struct Completion {
    uint32_t day;
    uint8_t converted;
  };
  struct Contradiction {
    int64_t other_position;
    std::string_view about;
  };
  // A bit for each position.
  class PositionSet {
   public:
    explicit PositionSet(size_t size = 0) : words_(size / 64 + 1) {}
    void Insert(uint64_t position) { words_[position / 64] |= uint64_t{1} << position % 64; }
    bool Contains(uint64_t position) const {
      return position / 64 < words_.size() && (words_[position / 64] >> position % 64 & 1) != 0;
    }

   private:
    std::vector<std::atomic<uint64_t>> words_;
  };

  bool SettleShard(size_t shard);

  std::vector<Batch> batches_;
  std::map<int64_t, std::string> files_;  // By the lines before each.
  PositionSet merged_;
  PositionSet contradictory_;
  std::mutex mutex_;  // Guards the two maps while Settle runs. Both are by position.
  absl::flat_hash_map<int64_t, Completion> completions_;
  absl::flat_hash_map<int64_t, Contradiction> contradictions_;  // At least the first few.
};

// Does the same at the start of a query on a table that has click_id. Rows that do not agree to the
// letter stay as they are, with their id, for the reader to merge or refuse.
void MergeRepeatedClicks(const ClickColumns& columns, GroupQuery& query);

}  // namespace adrank
