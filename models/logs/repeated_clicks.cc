#include "models/logs/repeated_clicks.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "core/base/hash.h"
#include "models/logs/row_counts.h"

namespace adrank {
namespace {

// With this many, a shard of 70 million clicks fits in the processor's cache.
constexpr size_t kShards = 1024;

constexpr uint32_t kNoDwell = 0;
constexpr uint32_t kNegativeDwell = 1;
constexpr uint32_t kFirstMeasured = 2;
constexpr uint32_t kNoDay = (1 << 17) - 1;

uint32_t TermsOf(const LoggedClick& click) {
  // The odd multiplier keeps a change of one number from hiding a change of the other.
  uint64_t hash = static_cast<uint64_t>(click.cpc_micros.value_or(-1)) * 0x9E3779B97F4A7C15 +
                  static_cast<uint64_t>(click.clicks);
  for (const std::string_view id : {click.app_id, click.ad_id, click.segment, click.policy}) {
    hash = id.empty() ? hash + 1 : StableHash(id, hash);
  }
  return static_cast<uint32_t>(hash);
}

}  // namespace

// The rows of one key so far.
struct RepeatedClicks::Click {
  explicit Click(const Note& note) : best(note), all(note) {}

  void Add(const Note& note) {
    const bool two_dwells = std::min(all.dwell, note.dwell) >= kFirstMeasured &&
                            all.dwell != note.dwell && note.any_dwell == 0;
    const bool two_tokens = std::min(all.token, note.token) != 0 && all.token != note.token;
    if (contradiction.about.empty()) {
      contradiction = {static_cast<int64_t>(note.position),
                       all.terms != note.terms ? "another app, ad, segment, policy, price or count"
                       : two_dwells            ? "another dwell"
                       : two_tokens            ? "another billing_token"
                                               : ""};
    }
    if (!contradiction.about.empty()) return;
    const auto rank = [](const Note& row) {
      return std::pair(std::min(row.dwell, kFirstMeasured), row.token != 0);
    };
    if (rank(note) > rank(best)) best = note;
    all.dwell = std::max(all.dwell, note.dwell);
    all.token = std::max(all.token, note.token);
    all.day = std::min<uint32_t>(all.day, note.day);
    all.converted = std::max<uint32_t>(all.converted, note.converted);
  }

  Note best;                         // The row that stands for the click.
  Note all;                          // What the rows say together.
  Contradiction contradiction = {};  // Between `best` and another row.
};

void RepeatedClicks::Batch::Add(const Row& row, const LoggedClick& click) {
  const XXH128_hash_t key = XXH3_128bits(click.key.data(), click.key.size());
  Note note = {};
  note.key_low = key.low64;
  note.key_high = static_cast<uint32_t>(key.high64);
  note.terms = TermsOf(click);
  if (!click.billing_token.empty()) {
    note.token = static_cast<uint32_t>(StableHash(click.billing_token)) | 1;
  }
  note.dwell = click.dwell_ms ? std::min<int64_t>(*click.dwell_ms + kFirstMeasured, UINT32_MAX)
               : row.negative_dwell() ? kNegativeDwell
                                      : kNoDwell;
  note.position = row.position();
  note.day = click.date ? click.date->time_since_epoch().count() : kNoDay;
  note.converted = !click.converted ? 0 : *click.converted ? 2 : 1;
  note.any_dwell = click.key_is_of_impression ? 1 : 0;
  notes_.push_back(note);
  shards_.push_back((key.high64 >> 32) % kShards);
}

void RepeatedClicks::Batch::Flush() {
  if (notes_.empty()) return;
  shard_starts_.resize(kShards + 1);
  for (const uint16_t shard : shards_) ++shard_starts_[shard + 1];
  std::partial_sum(shard_starts_.begin(), shard_starts_.end(), shard_starts_.begin());
  std::vector<uint32_t> next = shard_starts_;
  std::vector<Note> ordered(notes_.size());
  for (size_t i = 0; i < notes_.size(); ++i) ordered[next[shards_[i]]++] = notes_[i];
  last_position_ = notes_.back().position;
  notes_ = std::move(ordered);
  shards_ = std::vector<uint16_t>();
}

void RepeatedClicks::Commit(Batch batch, const Layout& layout) {
  if (batch.notes_.empty()) return;
  files_[layout.lines_before] = layout.file_name;
  batches_.push_back(std::move(batch));
}

bool RepeatedClicks::Settle() {
  if (batches_.empty()) return false;
  merged_ = PositionSet(batches_.back().last_position_);
  contradictory_ = PositionSet(batches_.back().last_position_);
  std::atomic<bool> any = false;
  tbb::parallel_for(size_t{0}, kShards, [&](size_t shard) {
    if (SettleShard(shard)) any = true;
  });
  batches_ = std::vector<Batch>();
  return any;
}

bool RepeatedClicks::SettleShard(size_t shard) {
  std::vector<Note> notes;  // In file order.
  for (const Batch& batch : batches_) {
    notes.insert(notes.end(), batch.notes_.begin() + batch.shard_starts_[shard],
                 batch.notes_.begin() + batch.shard_starts_[shard + 1]);
  }
  // Most keys occur once, and cost no more than their entry here.
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, uint32_t> firsts(notes.size());
  absl::flat_hash_map<uint32_t, Click> repeated;  // By their first note.
  std::vector<uint32_t> first_of(notes.size());
  for (uint32_t i = 0; i < notes.size(); ++i) {
    const uint32_t first =
        firsts.try_emplace({notes[i].key_low, notes[i].key_high}, i).first->second;
    first_of[i] = first;
    if (first != i) repeated.try_emplace(first, notes[first]).first->second.Add(notes[i]);
  }
  if (repeated.empty()) return false;

  size_t described = 0;
  for (size_t i = 0; i < notes.size(); ++i) {
    const Click* click = FindOrNull(repeated, first_of[i]);
    if (click == nullptr) continue;
    const Note& note = notes[i];
    const auto position = static_cast<int64_t>(note.position);
    const bool is_best = note.position == click->best.position;
    if (!click->contradiction.about.empty()) {
      contradictory_.Insert(position);
      if (++described > RowCounts::kErrorsKept) continue;
      const std::lock_guard lock(mutex_);
      Contradiction& own = contradictions_[position] = click->contradiction;
      if (own.other_position == position) own.other_position = click->best.position;
    } else if (!is_best) {
      merged_.Insert(position);
    } else if (note.day != click->all.day || note.converted != click->all.converted) {
      const std::lock_guard lock(mutex_);
      completions_[position] = {static_cast<uint32_t>(click->all.day),
                                static_cast<uint8_t>(click->all.converted)};
    }
  }
  return true;
}

void RepeatedClicks::Apply(Row& row, LoggedClick& click, const ClickColumns& columns) const {
  const int64_t position = row.position();
  if (merged_.Contains(position)) {
    row.PassOverAsMerged();
  } else if (contradictory_.Contains(position)) {
    std::string other = "another row, which contradicts this one";
    if (const Contradiction* found = FindOrNull(contradictions_, position)) {
      const auto& [lines_before, name] = *std::prev(files_.lower_bound(found->other_position));
      other = fmt::format("{}:{}, which has {}", name, found->other_position - lines_before,
                          found->about);
    }
    if (click.key_is_of_impression) {
      row.Fail(columns.token,
               fmt::format("is for the same request and ad as {}; give every auction "
                           "a request_id of its own",
                           other));
    } else {
      row.Fail(columns.click_id,
               fmt::format("is also the id of {}; keep the right row. If the column does not tell "
                           "clicks apart, give --column click_id=",
                           other));
    }
  } else if (const Completion* completion = FindOrNull(completions_, position)) {
    if (completion->day != kNoDay) {
      click.date = std::chrono::sys_days(std::chrono::days(completion->day));
    }
    if (completion->converted != 0) click.converted = completion->converted == 2;
  }
}

}  // namespace adrank
