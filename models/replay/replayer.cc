#include "models/replay/replayer.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <random>

#include "core/rank/auction.h"

namespace adrank {
namespace {

constexpr size_t kBlocks = 200;
constexpr int kBootstrapRounds = 400;

// The numerator and denominator of each of ReplayResult's four shares.
struct Block {
  void Add(const Block& other) {
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] += other.parts[i];
      wholes[i] += other.wholes[i];
    }
  }
  double Share(size_t i) const { return wholes[i] > 0 ? parts[i] / wholes[i] : 0; }

  std::array<double, 4> parts = {};
  std::array<double, 4> wholes = {};
};

constexpr size_t kHides = 2;

}  // namespace

Replayer::Replayer(const AuctionLog& log, std::span<const AuctionLog::Entry> auctions,
                   const Judge& judge, v1::Pricing pricing)
    : log_(log), auctions_(auctions), judge_(judge), pricing_(pricing) {
  baseline_ = Outcomes({"", std::vector<double>(log.ad_ids.size())}, {.rule = v1::MAX_REVENUE});
}

std::vector<Replayer::Outcome> Replayer::Outcomes(const RateEstimate& estimate,
                                                  AuctionSettings settings) const {
  settings.pricing = pricing_;
  std::vector<Outcome> outcomes(auctions_.size());
  tbb::parallel_for(tbb::blocked_range<size_t>(0, auctions_.size(), 500), [&](const auto& range) {
    Auction auction;
    AuctionSettings own = settings;
    for (size_t i = range.begin(); i < range.end(); ++i) {
      const AuctionLog::Entry& entry = auctions_[i];
      const bool prone = !estimate.prone_users.empty() && estimate.prone_users[entry.user];
      const std::vector<double>& rates = prone ? estimate.prone_rates : estimate.rates;
      own.floor_micros = entry.floor_micros;
      auction.Start(log_.CandidatesOf(entry), own, entry.tie_seed);
      auction.Run([&](std::span<const uint32_t> positions, HideRate* found) {
        for (const uint32_t position : positions)
          found[position].rate = rates[log_.ads[entry.first + position]];
      });
      for (const Auction::Slot& slot : auction.slots()) {
        const size_t winner = entry.first + slot.winner;
        outcomes[i] = {log_.ads[winner], slot.ecpi_micros,
                       static_cast<double>(slot.price_micros) * log_.click_probabilities[winner]};
      }
    }
  });
  return outcomes;
}

ReplayResult Replayer::Run(const RateEstimate& estimate, v1::RankRule rule, double tau,
                           int64_t hide_price_micros) const {
  const std::vector<Outcome> outcomes = Outcomes(estimate, {rule, tau, hide_price_micros});
  std::vector<Block> blocks(std::min(kBlocks, outcomes.size()));
  std::vector<std::pair<double, double>> wins(log_.ad_ids.size());  // Before, and now.
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Outcome& before = baseline_[i];
    const Outcome& now = outcomes[i];
    if (before.ad < 0) continue;
    blocks[i * blocks.size() / outcomes.size()].Add(
        {{before.ecpi - now.ecpi, before.paid - now.paid,
          judge_.rates[before.ad] - judge_.rates[now.ad], before.ad != now.ad ? 1.0 : 0.0},
         {before.ecpi, before.paid, judge_.rates[before.ad], 1}});
    wins[before.ad].first += 1;
    wins[now.ad].second += 1;
  }
  Block total;
  for (const Block& block : blocks) total.Add(block);

  // By the delta method, from each ad's rate to the share of hides prevented.
  double judge_variance = 0;
  for (size_t ad = 0; ad < wins.size() && total.wholes[kHides] > 0; ++ad) {
    const double slope =
        ((1 - total.Share(kHides)) * wins[ad].first - wins[ad].second) / total.wholes[kHides];
    judge_variance += slope * slope * judge_.variances[ad];
  }
  std::mt19937_64 random(1);
  std::array<std::vector<double>, 4> replicates;
  for (int round = 0; round < kBootstrapRounds; ++round) {
    Block sample;
    for (size_t i = 0; i < blocks.size(); ++i) sample.Add(blocks[random() % blocks.size()]);
    for (size_t i = 0; i < replicates.size(); ++i) replicates[i].push_back(sample.Share(i));
    replicates[kHides].back() += std::sqrt(judge_variance) * std::normal_distribution()(random);
  }
  const auto interval = [&](size_t i) { return PercentileInterval(total.Share(i), replicates[i]); };
  return {interval(0), interval(1), interval(kHides), interval(3)};
}

double Replayer::BreakEvenHidePrice(const RateEstimate& estimate) const {
  double ecpi = 0;
  double hides = 0;
  for (const Outcome& outcome : baseline_) {
    ecpi += outcome.ecpi;
    hides += outcome.ad < 0 ? 0 : estimate.rates[outcome.ad];
  }
  return hides > 0 ? ecpi / hides : 1;
}

}  // namespace adrank
