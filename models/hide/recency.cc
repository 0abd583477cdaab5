#include "models/hide/recency.h"

#include <algorithm>
#include <array>

#include "core/base/hash.h"
#include "models/hide/table_counter.h"

namespace adrank {
namespace {

// The half-lives that are tried, in days. Even a steady network forgets within some months, so that
// an ad which is no longer shown gets another chance.
constexpr std::array kHalfLives = {90.0, 30.0, 14.0, 7.0, 3.5};
// A forecast adds so many hides at the network's rate to an ad's own. Several strengths are tried,
// or a short half-life would win merely because it shrinks more.
constexpr std::array kPriorHides = {0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0};
// Old forecasts fade too, so that the choice can follow the network.
constexpr double kLossHalfLife = 14;
// The log-likelihood that a shorter half-life has to gain. Chance seldom gives more.
constexpr double kClearGain = 2;
// An ad whose counts come to fewer expected hides is forecast as a new one, and need not be kept.
constexpr double kNegligibleHides = 0.02;
// The key of the whole network among the hashes of ads.
constexpr uint64_t kNetwork = 0;

double Decay(double days, double half_life) { return std::exp2(-days / half_life); }

int Number(std::chrono::sys_days day) { return static_cast<int>(day.time_since_epoch().count()); }

// An ad's counts under each half-life, as of one day.
struct Weighted {
  void MoveTo(int later) {
    for (size_t h = 0; h < kHalfLives.size(); ++h) {
      const double decay = Decay(later - day, kHalfLives[h]);
      totals[h] = {totals[h].trials * decay, totals[h].successes * decay};
    }
    day = later;
  }
  void Add(const Totals& counts) {
    for (Totals& total : totals) total.Add(counts);
  }

  int day = 0;
  std::array<Totals, kHalfLives.size()> totals = {};
};

// Foretells each new day from the days before it, under each half-life.
class Forecasts {
 public:
  // `last` is the last day of `before`, and `newest` that of the log too.
  Forecasts(const v1::HideCalendar& before, int last, int newest) : last_(last), newest_(newest) {
    // Counts of another shape are of a release that tried other half-lives.
    if (before.losses_size() != std::ssize(losses_) ||
        before.counts_size() != 2 * std::ssize(kHalfLives) * before.ads_size()) {
      return;
    }
    std::ranges::transform(before.losses(), losses_.begin(),
                           [&](double loss) { return loss * Decay(newest - last, kLossHalfLife); });
    auto count = before.counts().begin();
    for (const uint64_t ad : before.ads()) {
      for (Totals& totals : Of(ad).totals) totals = {*count++, *count++};
    }
  }

  void Add(const DailyCounts& counts) {
    const auto is_new = [&](size_t day) { return Number(counts.days[day]) > last_; };
    std::vector<Weighted> network_before(counts.days.size());
    const std::vector<Totals> by_day = TotalsBy(counts.table, Side::kContext);
    for (size_t day = 0; day < by_day.size(); ++day) {
      if (!is_new(day)) continue;
      Weighted& network = Of(kNetwork);
      network.MoveTo(Number(counts.days[day]));
      network_before[day] = network;
      network.Add(by_day[day]);
    }
    for (size_t ad = 0; ad < counts.ad_ids.size(); ++ad) {
      Weighted& own = Of(StableHash(counts.ad_ids[ad]));
      for (const BinomialRow& row : counts.table.RowsOf(ad)) {
        if (!is_new(row.context)) continue;
        own.MoveTo(Number(counts.days[row.context]));
        Score(own, network_before[row.context], row);
        own.Add({row.trials, row.successes});
      }
    }
  }

  double BestHalfLife() const {
    const auto loss_of = [&](size_t h) {
      return std::ranges::min(
          std::span(losses_).subspan(h * kPriorHides.size(), kPriorHides.size()));
    };
    size_t best = 0;
    for (size_t h = 1; h < kHalfLives.size(); ++h) {
      if (loss_of(h) < loss_of(best) - kClearGain) best = h;
    }
    return kHalfLives[best];
  }

  void Store(v1::HideCalendar& calendar) {
    calendar.mutable_losses()->Assign(losses_.begin(), losses_.end());
    const double network_rate = Of(kNetwork).totals.front().rate();
    for (auto& [ad, own] : ads_) {
      own.MoveTo(newest_);
      const Totals& longest = own.totals.front();
      if (ad != kNetwork && longest.successes + longest.trials * network_rate < kNegligibleHides)
        continue;
      calendar.add_ads(ad);
      for (const Totals& totals : own.totals) {
        calendar.add_counts(static_cast<float>(totals.trials));
        calendar.add_counts(static_cast<float>(totals.successes));
      }
    }
  }

 private:
  Weighted& Of(uint64_t ad) { return ads_.try_emplace(ad, Weighted{last_}).first->second; }

  // With the ad's k hides in n impressions so far, the network's rate m and a prior of a hides, the
  // forecast is r = (k + a) / (n + a / m). Its loss on the day's counts is Poisson's: n r - k ln r.
  void Score(const Weighted& own, const Weighted& network, const BinomialRow& day) {
    if (network.totals.back().successes <= 0) return;
    const double weight = Decay(newest_ - own.day, kLossHalfLife);
    size_t at = 0;
    for (size_t h = 0; h < kHalfLives.size(); ++h) {
      for (const double prior : kPriorHides) {
        const double rate = (own.totals[h].successes + prior) /
                            (own.totals[h].trials + prior / network.totals[h].rate());
        const double hits = day.successes > 0 ? day.successes * std::log(rate) : 0;
        losses_[at++] += weight * (day.trials * rate - hits);
      }
    }
  }

  const int last_;
  const int newest_;
  std::map<uint64_t, Weighted> ads_;  // Ordered, so that equal logs give equal files.
  std::array<double, kHalfLives.size() * kPriorHides.size()> losses_ = {};
};

}  // namespace

Recency WeighDays(const DailyCounts& counts, const v1::HideCalendar& before,
                  std::optional<double> half_life_days) {
  Recency recency;
  if (counts.days.empty()) {
    recency.half_life_days = half_life_days.value_or(kHalfLives.front());
    recency.past_weight = Decay(1, recency.half_life_days);
    recency.calendar = before;
    return recency;
  }
  std::map<int, double> counted;
  for (const auto& day : before.days()) counted[day.day()] = day.impressions();
  const int last = counted.empty() ? Number(counts.days.front()) - 1 : counted.rbegin()->first;
  const int newest = std::max(last, Number(counts.days.back()));

  Forecasts forecasts(before, last, newest);
  forecasts.Add(counts);
  forecasts.Store(recency.calendar);
  recency.half_life_days = half_life_days.value_or(forecasts.BestHalfLife());
  recency.past_weight = Decay(newest - last, recency.half_life_days);

  const std::vector<Totals> by_day = TotalsBy(counts.table, Side::kContext);
  for (size_t i = 0; i < by_day.size(); ++i) {
    const int day = Number(counts.days[i]);
    double& impressions = counted[day];
    recency.repeated_days += impressions > 0 ? 1 : 0;
    const double exact = std::max(0.0, 1 - impressions / by_day[i].trials) *
                         Decay(newest - day, recency.half_life_days);
    const double weight = std::round(exact / TableCounter::kWeightStep) * TableCounter::kWeightStep;
    if (weight < 1) recency.weights[counts.days[i]] = weight;
    impressions = std::max(impressions, by_day[i].trials);
  }
  for (const auto& [day, impressions] : counted) {
    v1::HideCalendar::Day& stored = *recency.calendar.add_days();
    stored.set_day(day);
    stored.set_impressions(impressions);
  }
  return recency;
}

}  // namespace adrank
