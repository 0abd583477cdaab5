#include "models/replay/replayer.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "core/rank/auction.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

// Enough auctions for a thread to be worth its working memory.
constexpr size_t kAuctionsPerTask = 500;

v1::Figure FigureOf(const RatioSums& sums, double more_variance = 0) {
  v1::Figure figure;
  const Sampled ratio = sums.whole() > 0 ? sums.Ratio() : Sampled();
  figure.set_value(ratio.value);
  if (const double margin = kZ95 * std::sqrt(ratio.variance + more_variance); !std::isnan(margin)) {
    figure.set_lower(ratio.value - margin);
    figure.set_upper(ratio.value + margin);
  }
  return figure;
}

}  // namespace

Replayer::Replayer(const AuctionLog& log, const Judge& judge, v1::Pricing pricing)
    : log_(log), judge_(judge), pricing_(pricing) {
  baseline_ = Outcomes(std::vector<double>(log.ad_of.size()), {.rule = v1::MAX_REVENUE});
}

std::vector<Replayer::Outcome> Replayer::Outcomes(std::span<const double> rates,
                                                  AuctionSettings settings) const {
  settings.pricing = pricing_;
  std::vector<Outcome> outcomes(log_.auctions.size());
  tbb::parallel_for(
      tbb::blocked_range<size_t>(0, outcomes.size(), kAuctionsPerTask), [&](const auto& range) {
        Auction auction;
        for (size_t i = range.begin(); i < range.end(); ++i) {
          const AuctionLog::Entry& entry = log_.auctions[i];
          auction.Start(log_.CandidatesOf(entry), entry.With(settings), entry.tie_seed());
          auction.Run([&](std::span<const uint32_t> positions, HideRate* found) {
            for (const uint32_t position : positions)
              found[position].rate = rates[entry.first + position];
          });
          for (const Auction::Slot& slot : auction.slots())
            outcomes[i] = {entry.first + slot.winner, slot.ecpi_micros, slot.paid_micros};
        }
      });
  return outcomes;
}

Setting Replayer::Run(const RateEstimate& estimate, v1::RankRule rule, double tau,
                      int64_t hide_price_micros) const {
  const AuctionSettings settings = {rule, tau, hide_price_micros};
  const std::vector<Outcome> outcomes = Outcomes(estimate.served, settings);
  RatioSums ecpi;
  RatioSums paid;
  RatioSums changed;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Outcome& before = baseline_[i];
    if (!before.winner) continue;
    ecpi.Add(before.ecpi - outcomes[i].ecpi, before.ecpi);
    paid.Add(before.paid - outcomes[i].paid, before.paid);
    changed.Add(before.winner != outcomes[i].winner ? 1 : 0, 1);
  }

  Setting setting;
  setting.set_estimate(estimate.name);
  setting.set_rule(rule);
  if (settings.has_band()) setting.set_tau(tau);
  if (rule == v1::HIDE_PRICED) setting.set_hide_price_micros(hide_price_micros);
  *setting.mutable_hides_prevented() = estimate.rehearsed.empty()
                                           ? HidesPrevented(outcomes)
                                           : HidesPrevented(Outcomes(estimate.rehearsed, settings));
  *setting.mutable_ecpi_loss() = FigureOf(ecpi);
  *setting.mutable_paid_loss() = FigureOf(paid);
  *setting.mutable_winners_changed() = FigureOf(changed);
  setting.set_break_even_growth(setting.ecpi_loss().value() / (1 - setting.ecpi_loss().value()));
  return setting;
}

// The share is c = 1 - N / B, with the hides N of the winners and B of MAX_REVENUE's. By the delta
// method, a scale of the judge adds its variance times ((1 - c) dB - dN)^2 / B^2.
v1::Figure Replayer::HidesPrevented(std::span<const Outcome> outcomes) const {
  RatioSums hides;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (!baseline_[i].winner) continue;
    const double before = judge_.rates[*baseline_[i].winner];
    hides.Add(before - judge_.rates[*outcomes[i].winner], before);
  }
  if (judge_.scale_variances.empty() || hides.whole() == 0) return FigureOf(hides);

  const double kept = 1 - hides.Ratio().value;
  std::vector<double> slopes(judge_.scale_variances.size());
  const auto add = [&](size_t winner, double weight) {
    slopes[judge_.scale_of[winner]] += weight * judge_.unscaled_rates[winner];
  };
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (!baseline_[i].winner) continue;
    add(*baseline_[i].winner, kept);
    add(*outcomes[i].winner, -1);
  }
  double variance = 0;
  for (size_t scale = 0; scale < slopes.size(); ++scale)
    variance += slopes[scale] * slopes[scale] * judge_.scale_variances[scale];
  return FigureOf(hides, variance / (hides.whole() * hides.whole()));
}

double Replayer::BreakEvenHidePrice(const RateEstimate& estimate) const {
  double ecpi = 0;
  double hides = 0;
  for (const Outcome& outcome : baseline_) {
    ecpi += outcome.ecpi;
    hides += outcome.winner ? estimate.served[*outcome.winner] : 0;
  }
  return hides > 0 ? ecpi / hides : 1;
}

}  // namespace adrank
