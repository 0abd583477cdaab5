#include "models/dwell/click_memory.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <cmath>

#include "core/base/hash.h"

namespace adrank {
namespace {

constexpr int kDaysOnRecord = 64;  // The bits of counted_days.
constexpr int kUndatedLogsOnRecord = 16;
// A smaller count changes nothing, and is dropped so that the history does not grow for ever.
constexpr double kLeastCount = 0.001;

using DayCounts = absl::btree_map<Day, double>;

// Calls `visit(day, clicks)` for the cells of `segment` that count clicks and not their steps.
template <typename Visit>
void ForEachDay(const SegmentClicks& segment, Visit visit) {
  segment.by_day.ForEach([&](uint32_t key, int64_t count) {
    const DayAndSlot cell = DayAndSlot::Unpack(key);
    if (cell.slot <= DwellTally::kUnmeasuredSlot) visit(cell.day, static_cast<double>(count));
  });
}

void ToProto(const DwellTally& tally, v1::ClickHistory::Tally& proto) {
  proto.Clear();
  for (int slot = 0; slot < DwellTally::kSlots; ++slot) {
    if (tally.slots[slot] < kLeastCount) continue;
    proto.mutable_slots()->push_back(static_cast<char>(slot));
    proto.add_counts(static_cast<float>(tally.slots[slot]));
  }
  if (!proto.slots().empty()) proto.set_squared_weights(tally.squared_weights);
}

uint64_t HashOf(const AppClicks& clicks) {
  std::vector<int64_t> words;
  for (const auto& [name, segment] : clicks.segments) {
    words.push_back(static_cast<int64_t>(StableHash(name)));
    for (const SparseCounts* counts : {&segment.by_day, &segment.short_ms}) {
      counts->ForEach(
          [&](uint32_t key, int64_t count) { words.insert(words.end(), {key, count}); });
    }
  }
  return StableHash({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)});
}

// Works out, from the days' totals alone, the weight that each day has in the new history.
class Weighing {
 public:
  // Where one lot of clicks goes: into the past with a weight, or to be the newest.
  struct Place {
    double weight = 0;
    bool newest = false;
  };

  Weighing(double half_life_days, AppHistory& history)
      : half_life_days_(half_life_days), history_(history) {
    const Recalled recalled(history);
    past_clicks_ = recalled.past.clicks();
    newest_clicks_ = recalled.newest.clicks();
  }

  // Days come in ascending order. Returns the clicks that had been counted before.
  double AddDay(Day day, double clicks) {
    const int age = history_.newest_day() - day;
    if (age < 0) {
      Advance(history_.newest_day() == kNoDay ? 1 : -age, day, clicks);
      history_.set_counted_days((-age < kDaysOnRecord ? history_.counted_days() << -age : 0) | 1);
      history_.set_newest_day(day);
      return 0;
    }

    const double stored = newest_clicks_;
    constexpr double kFloatError = 1e-6;  // The counts are stored as floats.
    if (age == 0 && !history_.newest_is_undated() && clicks >= stored * (1 - kFloatError)) {
      old_newest_ = {};
      days_[day].newest = true;
      newest_clicks_ = clicks;
      return clicks <= stored * (1 + kFloatError) ? clicks : stored;
    }
    if (age >= kDaysOnRecord || (history_.counted_days() >> age & 1) != 0) return clicks;
    history_.set_counted_days(history_.counted_days() | uint64_t{1} << age);
    days_[day].weight = Fading(age);
    past_clicks_ += clicks * Fading(age);
    return 0;
  }

  double AddUndated(uint64_t hash, double clicks) {
    auto& seen = *history_.mutable_undated_logs();
    if (std::ranges::count(seen, hash) > 0) return clicks;
    if (seen.size() == kUndatedLogsOnRecord) seen.erase(seen.begin());
    seen.Add(hash);
    Advance(1, kNoDay, clicks);
    return 0;
  }

  Place old_past() const { return old_past_; }
  Place old_newest() const { return old_newest_; }
  Place Of(Day day) const {
    const Place* place = FindOrNull(days_, day);
    return place != nullptr ? *place : Place();
  }

 private:
  double Fading(int days) const { return std::exp2(-days / half_life_days_); }

  // The newest day joins the past, the past fades by `days`, and `day` is the newest.
  void Advance(int days, Day day, double clicks) {
    past_clicks_ += std::exchange(newest_clicks_, clicks);
    const double kept = past_clicks_ <= kClicksAlwaysKept
                            ? 1
                            : std::max(Fading(days), kClicksAlwaysKept / past_clicks_);
    past_clicks_ *= kept;
    const auto fade = [&](Place& place) { place = {(place.newest ? 1 : place.weight) * kept}; };
    fade(old_past_);
    fade(old_newest_);
    for (auto& [unused, place] : days_) fade(place);
    days_[day].newest = true;
    history_.set_newest_is_undated(day == kNoDay);
  }

  const double half_life_days_;
  AppHistory& history_;
  double past_clicks_;
  double newest_clicks_;
  Place old_past_ = {.weight = 1};
  Place old_newest_ = {.newest = true};
  absl::btree_map<Day, Place> days_;
};

}  // namespace

absl::StatusOr<v1::ClickHistory> ParseClickHistory(std::string_view bytes) {
  const auto is_sound = [](const v1::ClickHistory::Tally& tally) {
    return std::ssize(tally.slots()) == tally.counts_size() &&
           std::ranges::all_of(tally.slots(),
                               [](uint8_t slot) { return slot < DwellTally::kSlots; }) &&
           std::ranges::all_of(tally.counts(),
                               [](float count) { return count > 0 && std::isfinite(count); });
  };
  v1::ClickHistory history;
  bool sound = history.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
               std::ranges::is_sorted(history.apps(), {}, &AppHistory::app_id);
  for (const AppHistory& app : history.apps()) {
    for (const auto& segment : app.segments())
      sound = sound && is_sound(segment.past()) && is_sound(segment.newest());
  }
  if (!sound) return Invalid("the click history of --previous is corrupt; fit without it");
  return history;
}

Day LastDayOf(std::span<const AppClicks> apps) {
  constexpr double kStrayShare = 0.001;
  std::vector<double> by_day(kLastDay + 1);
  double dated = 0;
  for (const AppClicks& app : apps) {
    for (const auto& [name, segment] : app.segments) {
      ForEachDay(segment, [&](Day day, double clicks) {
        by_day[day] += clicks;
        dated += day != kNoDay ? clicks : 0;
      });
    }
  }
  Day day = kLastDay;
  for (double later = by_day[day]; day != kNoDay && later <= kStrayShare * dated;)
    later += by_day[--day];
  return day;
}

int64_t Remember(const AppClicks& clicks, Day last_day, double half_life_days,
                 AppHistory& history) {
  // Clicks without a date among dated ones, and clicks dated far ahead, count as the last day's.
  constexpr int kFarAheadDays = 7;
  const auto counted_as = [&](Day day) {
    return day == kNoDay || day > last_day + kFarAheadDays ? last_day : day;
  };
  DayCounts days;
  for (const auto& [name, segment] : clicks.segments)
    ForEachDay(segment, [&](Day day, double count) { days[counted_as(day)] += count; });
  Weighing weighing(half_life_days, history);
  double repeated = 0;
  for (const auto& [day, count] : days)
    repeated +=
        day == kNoDay ? weighing.AddUndated(HashOf(clicks), count) : weighing.AddDay(day, count);

  struct Tallies {
    DwellTally& At(const Weighing::Place& place) { return place.newest ? newest : past; }

    DwellTally past;
    DwellTally newest;
  };
  const auto weight_of = [](const Weighing::Place& place) {
    return place.newest ? 1 : place.weight;
  };
  std::map<std::string, Tallies> segments;
  for (const auto& old : history.segments()) {
    Tallies& tallies = segments[old.segment()];
    tallies.past.Add(FromProto(old.past()), weighing.old_past().weight);
    tallies.At(weighing.old_newest())
        .Add(FromProto(old.newest()), weight_of(weighing.old_newest()));
  }
  for (const auto& [name, segment] : clicks.segments) {
    Tallies& tallies = segments[name];
    segment.by_day.ForEach([&](uint32_t key, int64_t count) {
      const DayAndSlot cell = DayAndSlot::Unpack(key);
      const Weighing::Place place = weighing.Of(counted_as(cell.day));
      tallies.At(place).Add(cell.slot, static_cast<double>(count), weight_of(place));
    });
  }
  history.clear_segments();
  for (const auto& [name, tallies] : segments) {
    if (tallies.past.clicks() + tallies.newest.clicks() < kLeastCount) continue;
    auto& segment = *history.add_segments();
    segment.set_segment(name);
    ToProto(tallies.past, *segment.mutable_past());
    ToProto(tallies.newest, *segment.mutable_newest());
  }
  return std::llround(repeated);
}

DwellTally FromProto(const v1::ClickHistory::Tally& tally) {
  DwellTally result = {.squared_weights = tally.squared_weights()};
  for (int i = 0; i < tally.counts_size(); ++i)
    result.slots[static_cast<uint8_t>(tally.slots()[i])] = tally.counts(i);
  return result;
}

Recalled::Recalled(const AppHistory& history) {
  for (const auto& segment : history.segments()) {
    past.Add(FromProto(segment.past()));
    newest.Add(FromProto(segment.newest()));
  }
  all = past;
  all.Add(newest);
}

}  // namespace adrank
