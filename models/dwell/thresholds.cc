#include "models/dwell/thresholds.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/model/limits.h"

namespace adrank {
namespace {

// Fewer clicks cannot tell three components from two: in one ad, and in all of an app's together.
constexpr double kMinAdClicks = 100;
constexpr double kMinPooledClicks = 1000;
// With fewer votes, one odd ad would decide.
constexpr int kMinVotes = 5;
// A first component that is longer than this is short visits, not accidents.
constexpr double kMaxAccidentalMs = 5000;
// Enough for five replicates beyond each end of a 95% interval.
constexpr int kBootstrapRounds = 200;

// The pooled first component counts as accidental only if it is this narrow in ln(dwell), this far
// from the next by Ashman's D, and this common. They err towards finding nothing.
constexpr double kMaxPooledDeviation = 0.6;
constexpr double kMinPooledSeparation = 1.5;
constexpr double kMinPooledWeight = 0.01;

// A week takes the step of the whole log.
int32_t ResolutionOf(const AppClicks& app, const ClickSubset& subset) {
  return app.Tally({.segment = subset.segment}).ResolutionMs();
}

// Adds the clicks of `entries` that are in `subset`, and returns their number.
double AddBins(std::span<const AdEntry> entries, const ClickSubset& subset, BinCounts& bins) {
  double clicks = 0;
  for (const AdEntry& entry : entries) {
    if (subset.segment.value_or(entry.segment) != entry.segment) continue;
    entry.clicks->bins.ForEach([&](uint32_t key, int64_t count) {
      const WeekAndBin cell = WeekAndBin::Unpack(key);
      if (subset.week && cell.week != *subset.week) return;
      bins[cell.bin] += static_cast<double>(count);
      clicks += static_cast<double>(count);
    });
  }
  return clicks;
}

// The entries of each ad that may have enough clicks. Adds all clicks to `bins`.
std::vector<std::span<const AdEntry>> LargeAds(const AppClicks& app, const ClickSubset& subset,
                                               BinCounts& bins) {
  std::vector<std::span<const AdEntry>> ads;
  for (auto first = app.ads.begin(); first != app.ads.end();) {
    const auto last = std::find_if(
        first, app.ads.end(), [&](const AdEntry& entry) { return entry.ad_id != first->ad_id; });
    if (AddBins({first, last}, subset, bins) >= kMinAdClicks) ads.emplace_back(first, last);
    first = last;
  }
  return ads;
}

// Of size 0 if the ad has too few clicks once zeros and the longest are left out.
Mixture FitAd(std::span<const AdEntry> ad, const ClickSubset& subset, int32_t resolution_ms,
              v1::DwellFamily family, Criterion criterion) {
  BinCounts bins = {};
  AddBins(ad, subset, bins);
  const Histogram histogram = ToHistogram(bins, resolution_ms);
  if (histogram.total() < kMinAdClicks) return {};
  return ChooseMixture(FitMixtures(histogram, family), criterion, histogram.total());
}

double MedianMs(const Mixture& mixture, int component) {
  return 1000 * std::exp(MedianOf(mixture.family, mixture.parts[component]));
}

double FirstMedianMs(const Mixture& mixture) { return MedianMs(mixture, 0); }

double FirstCenterMs(const Mixture& mixture, Statistic statistic) {
  return statistic == Statistic::kMedian ? FirstMedianMs(mixture)
                                         : 1000 * MeanSeconds(mixture.family, mixture.parts[0]);
}

// Ashman's D is the gap between two components over the root of their mean variance.
bool HasDistinctFirst(const Mixture& mixture) {
  if (mixture.size < 2 || FirstMedianMs(mixture) > kMaxAccidentalMs) return false;
  const double first = DeviationOf(mixture.family, mixture.parts[0]);
  const double second = DeviationOf(mixture.family, mixture.parts[1]);
  const double gap =
      MedianOf(mixture.family, mixture.parts[1]) - MedianOf(mixture.family, mixture.parts[0]);
  return first <= kMaxPooledDeviation && mixture.parts[0].weight >= kMinPooledWeight &&
         gap / std::sqrt((first * first + second * second) / 2) >= kMinPooledSeparation;
}

// `draw(random)` gives one replicate. Each has a seed of its own, so threads do not matter.
template <typename Draw>
Estimate Bootstrap(double value, int rounds, Draw draw) {
  std::vector<double> replicates(rounds);
  tbb::parallel_for(0, rounds, [&](int round) {
    std::mt19937_64 random(round);
    replicates[round] = draw(random);
  });
  return rounds == 0 ? Estimate{value, value, value} : PercentileInterval(value, replicates);
}

// The threshold from the ads' votes, with an interval that resamples the ads.
Estimate FromVotes(std::vector<double> votes, Statistic statistic, int rounds) {
  std::ranges::sort(votes);
  const auto combine = [&](const std::vector<double>& values) {
    return statistic == Statistic::kMedian ? Quantile(values, 0.5) : Mean(values);
  };
  return Bootstrap(combine(votes), rounds, [&](std::mt19937_64& random) {
    std::vector<double> sample(votes.size());
    for (double& vote : sample) vote = votes[random() % votes.size()];
    return combine(sample);
  });
}

// The threshold from one mixture over all clicks, with an interval that resamples the clicks.
Estimate FromPooled(const Histogram& histogram, const Mixture& mixture, const VoteOptions& options,
                    ThresholdRule rule, int rounds) {
  const auto threshold = [&](const Mixture& fit) {
    return rule == ThresholdRule::kCrossover ? CrossoverMs(ToProto(fit))
                                             : FirstCenterMs(fit, options.per_ad);
  };
  return Bootstrap(threshold(mixture), rounds, [&](std::mt19937_64& random) {
    Histogram sample = histogram;
    for (double& count : sample.counts) {
      if (count == 0) continue;
      // Poisson weights, by a normal on the square root, where a count's variance is 1/4.
      const double root = std::sqrt(count) + std::normal_distribution(0.0, 0.5)(random);
      count = root * root;
    }
    return threshold(RefineMixture(sample, mixture));
  });
}

// Fits each large ad, and returns the votes of those with three components of which the first is
// short enough. Sets the bins and the counts of ads in `fit`.
std::vector<double> CollectVotes(const AppClicks& app, const ClickSubset& subset,
                                 const VoteOptions& options, ThresholdFit& fit) {
  const std::vector<std::span<const AdEntry>> ads = LargeAds(app, subset, fit.bins);
  std::vector<Mixture> mixtures(ads.size());
  tbb::parallel_for(size_t{0}, ads.size(), [&](size_t i) {
    mixtures[i] = FitAd(ads[i], subset, fit.resolution_ms, options.family, options.criterion);
  });
  std::vector<double> votes;
  for (const Mixture& mixture : mixtures) {
    if (mixture.size == 0) continue;
    ++fit.ads_by_components[mixture.size - 1];
    if (mixture.size == kMaxComponents && FirstMedianMs(mixture) <= kMaxAccidentalMs)
      votes.push_back(FirstCenterMs(mixture, options.per_ad));
  }
  fit.votes = static_cast<int>(votes.size());
  return votes;
}

// Sets the pooled mixture of `fit`, and what follows from it. Once the ads have `voted` that there
// are accidents, its first component has only to be short.
void FitPooled(const Histogram& histogram, v1::DwellFamily family, bool voted, ThresholdFit& fit) {
  const Mixture& pooled = fit.pooled.emplace(ChooseMixture(
      FitMixtures(histogram, family, /*thorough=*/true), Criterion::kBic, histogram.total()));
  fit.pooled_first_is_accidental =
      voted ? pooled.size > 1 && FirstMedianMs(pooled) <= kMaxAccidentalMs
            : HasDistinctFirst(pooled);
  const int kinds_of_visit = pooled.size - (fit.pooled_first_is_accidental ? 1 : 0);
  if (kinds_of_visit < 2) return;
  fit.long_click_ms = LongClickMs(ToProto(pooled), MedianMs(pooled, pooled.size - 2),
                                  MedianMs(pooled, pooled.size - 1));
}

}  // namespace

v1::DwellMixture ToProto(const Mixture& mixture) {
  v1::DwellMixture proto;
  proto.set_family(mixture.family);
  for (const Component& part : mixture.components()) {
    auto& component = *proto.add_components();
    component.set_weight(part.weight);
    component.set_location(part.location);
    component.set_scale(part.scale);
  }
  return Rounded(std::move(proto));
}

ThresholdFit FitThreshold(const AppClicks& app, const ClickSubset& subset,
                          const VoteOptions& options, ThresholdRule rule) {
  ThresholdFit fit;
  fit.resolution_ms = ResolutionOf(app, subset);
  std::vector<double> votes = CollectVotes(app, subset, options, fit);
  const int fitted_ads = std::reduce(fit.ads_by_components.begin(), fit.ads_by_components.end());
  const bool voted = fit.votes >= kMinVotes && 2 * fit.votes >= fitted_ads;

  const double measured = std::reduce(fit.bins.begin(), fit.bins.end());
  // Nothing but zeros is an app that does not measure, and must not be discounted to nothing.
  const bool only_zeros = fit.bins[0] == measured && measured >= kMinClicksForDiscount;
  if (!voted && !only_zeros && measured < kMinPooledClicks) return fit;
  const Histogram histogram = ToHistogram(fit.bins, fit.resolution_ms);
  if (histogram.total() >= kMinAdClicks) FitPooled(histogram, options.family, voted, fit);

  fit.source = voted ? v1::FITTED : fit.pooled_first_is_accidental ? v1::POOLED : v1::NO_COMPONENT;
  const int rounds = subset.week ? 0 : kBootstrapRounds;
  // In whole seconds, one ad's few accidents fall into two bins, which cannot tell a center from a
  // width, and votes drift towards 2 s. The votes then say only that there is a component.
  const bool coarse = fit.resolution_ms >= 1000;
  if (fit.pooled_first_is_accidental && (!voted || coarse || rule == ThresholdRule::kCrossover)) {
    fit.threshold_ms = FromPooled(histogram, *fit.pooled, options, rule, rounds);
  } else if (voted) {
    fit.threshold_ms = FromVotes(std::move(votes), options.across_ads, rounds);
  }
  for (double* ms : {&fit.threshold_ms.value, &fit.threshold_ms.lower, &fit.threshold_ms.upper}) {
    *ms = std::round(std::min<double>(*ms, kExactBelowMs));
  }
  return fit;
}

std::vector<double> MeanAicByFamily(std::span<const AppClicks> apps) {
  constexpr size_t kSampleSize = 300;  // Plenty for a mean, and gamma mixtures are slow to fit.
  std::vector<std::pair<std::span<const AdEntry>, int32_t>> ads;
  for (const AppClicks& app : apps) {
    BinCounts unused = {};
    const int32_t resolution_ms = ResolutionOf(app, {});
    for (const auto ad : LargeAds(app, {}, unused)) ads.emplace_back(ad, resolution_ms);
  }
  const size_t size = std::min(ads.size(), kSampleSize);
  std::vector<double> means;
  for (const v1::DwellFamily family : {v1::LOG_NORMAL, v1::GAMMA, v1::WEIBULL}) {
    std::vector<double> scores(size);
    tbb::parallel_for(size_t{0}, size, [&](size_t i) {
      const auto& [ad, resolution_ms] = ads[i * ads.size() / size];
      const Mixture mixture = FitAd(ad, {}, resolution_ms, family, Criterion::kAic);
      scores[i] = mixture.size > 0 ? CriterionOf(mixture, Criterion::kAic, 0) : 0;
    });
    std::erase(scores, 0);
    if (scores.empty()) return {};
    means.push_back(Mean(scores));
  }
  return means;
}

}  // namespace adrank
