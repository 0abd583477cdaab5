#include "models/dwell/click_counts.h"

#include "core/base/text.h"
#include "models/dwell/dwell_bins.h"
#include "models/logs/row.h"

namespace adrank {
namespace {

// Takes the text up to the first NUL, and that NUL, off the front of `key`.
std::string_view TakePart(std::string_view& key) {
  const std::string_view part = key.substr(0, key.find('\0'));
  key.remove_prefix(part.size() + 1);
  return part;
}

// `days` is from 1970-01-01, or kUndated.
constexpr int32_t kUndated = INT32_MIN;
Day DayOf(int32_t days) {
  return days == kUndated ? kNoDay : std::clamp<int32_t>(days, 1, kLastDay);
}

}  // namespace

int64_t AppClicks::Sum(int64_t SegmentClicks::* count) const {
  int64_t sum = 0;
  for (const auto& [name, segment] : segments) sum += segment.*count;
  return sum;
}

DwellTally AppClicks::Tally(const ClickSubset& subset) const {
  DwellTally tally;
  for (const auto& [name, segment] : segments) {
    if (subset.segment.value_or(name) != name) continue;
    segment.by_day.ForEach([&](uint32_t key, int64_t count) {
      const DayAndSlot cell = DayAndSlot::Unpack(key);
      if (!subset.week || WeekOf(cell.day) == *subset.week)
        tally.Add(cell.slot, static_cast<double>(count));
    });
  }
  return tally;
}

std::optional<std::chrono::sys_days> ClickCounts::Newest() const {
  std::optional<std::chrono::sys_days> newest;
  for (const AppClicks& app : apps) {
    for (const auto& [name, segment] : app.segments) newest = std::max(newest, segment.newest);
  }
  return newest;
}

void ClickCounter::Batch::Add(const ClickRow& row) {
  if (row.clicks == 0) return;
  const auto bin = static_cast<int16_t>(row.dwell_ms ? DwellBinOf(*row.dwell_ms) : -1);
  const auto short_ms =
      static_cast<int32_t>(row.dwell_ms && *row.dwell_ms < kExactBelowMs ? *row.dwell_ms : -1);
  const int32_t days =
      row.date ? static_cast<int32_t>(row.date->time_since_epoch().count()) : kUndated;
  segments_.Add({row.app_id, row.segment},
                {row.clicks, row.cpc_micros.value_or(-1), short_ms, days, bin,
                 static_cast<int8_t>(row.converted ? static_cast<int>(*row.converted) : -1)});
  if (!row.dwell_ms || counter_.ad_detail_ == AdDetail::kNone) return;
  ads_.Add({row.app_id, row.ad_id, row.segment},
           {row.clicks, WeekAndBin{WeekOf(DayOf(days)), static_cast<uint8_t>(bin)}.Pack(),
            counter_.ad_detail_ == AdDetail::kMilliseconds ? short_ms : -1});
}

void ClickCounter::Batch::Flush() {
  ads_.Flush(
      counter_.ads_,
      [](AdClicks& ad, const AdUpdate& update) {
        ad.bins.Add(update.week_and_bin, update.clicks);
        if (update.short_ms >= 0) ad.short_ms.Add(update.short_ms, update.clicks);
      },
      [](const AdClicks& ad) { ad.bins.Prefetch(); });
  segments_.Flush(
      counter_.segments_,
      [](SegmentClicks& segment, const SegmentUpdate& update) {
        if (segment.clicks > kMaxCount) return;  // Finish refuses it.
        segment.clicks += update.clicks;
        if (update.bin >= 0) segment.measured += update.clicks;
        const auto count_in = [&](int slot) {
          segment.by_day.Add(DayAndSlot{DayOf(update.day), static_cast<uint8_t>(slot)}.Pack(),
                             update.clicks);
        };
        count_in(update.bin >= 0 ? update.bin : DwellTally::kUnmeasuredSlot);
        if (update.short_ms >= 0) {
          segment.short_ms.Add(update.short_ms, update.clicks);
          if (const auto slot = DwellTally::StepSlotOf(update.short_ms)) count_in(*slot);
        }
        if (update.bin >= 0 && update.converted >= 0) {
          segment.by_conversion[update.converted > 0 ? 1 : 0].Add(update.bin, update.clicks);
        }
        if (update.day != kUndated) {
          segment.newest = std::max<std::optional<std::chrono::sys_days>>(
              segment.newest, std::chrono::sys_days(std::chrono::days(update.day)));
        }
        if (update.cpc_micros < 0) return;
        const double spend =
            static_cast<double>(update.clicks) * static_cast<double>(update.cpc_micros);
        segment.priced += update.clicks;
        segment.spend_micros += spend;
        if (update.short_ms >= 0) segment.short_spend_micros[update.short_ms] += spend;
      },
      [](const SegmentClicks& segment) { segment.by_day.Prefetch(); });
}

absl::StatusOr<ClickCounts> ClickCounter::Finish() {
  ClickCounts counts;
  for (auto& [whole_key, segment] : segments_.TakeSorted()) {
    std::string_view key = whole_key;
    const std::string_view app_id = TakePart(key);
    if (counts.apps.empty() || counts.apps.back().app_id != app_id) {
      counts.apps.emplace_back().app_id = app_id;
    }
    counts.apps.back().segments[std::string(key)] = std::move(segment);
  }
  if (counts.apps.empty()) return Invalid("the click log has no clicks");
  for (const AppClicks& app : counts.apps) {
    if (app.Sum(&SegmentClicks::clicks) > kMaxCount) {
      return Invalid("app {} has more than {} clicks, which is the limit", Quoted(app.app_id),
                     kMaxCount);
    }
  }
  counts.storage = ads_.TakeSorted();
  auto app = counts.apps.begin();
  for (const auto& [whole_key, clicks] : counts.storage) {
    std::string_view key = whole_key;
    for (const std::string_view app_id = TakePart(key); app->app_id != app_id;) ++app;
    const std::string_view ad_id = TakePart(key);
    app->ads.push_back({ad_id, key, &clicks});
  }
  return counts;
}

}  // namespace adrank
