#include "models/dwell/accidents.h"

#include <algorithm>
#include <cmath>

#include "core/model/limits.h"
#include "models/dwell/ramp.h"

namespace adrank {
namespace {

// No mixture is exactly true, so there is a limit to what more clicks can tell: n of them count as
// n / (1 + n / limit). That keeps the intervals honest for a huge app. The limit is lower for
// whether there is a bump at all, as with enough clicks any flaw in the background would pass for
// one.
constexpr double kMostFittedClicks = 100'000;
constexpr double kMostEvidenceClicks = 20'000;

// The belief in a bump starts to rise at a gain in ln(posterior) of kChanceGain * ln(n / 50), which
// clean dwell seldom reaches, and is complete this much later.
constexpr double kChanceGain = 0.9;
constexpr double kChanceClicks = 50;
constexpr double kGainToCertainty = 12;
// Over these clicks an app's own evidence takes over from what is usual in the network.
constexpr Ramp kOwnEvidence = {0, 500};

// With this many clicks, the count under a threshold and the fit's estimate of it weigh the same.
// The fit's is the steadier, and the count is right even where the mixture is not.
constexpr double kClicksToCount = 5000;

// Real accidents are not exactly log-normal, as with a constant added to them. About this share of
// them then falls on the wrong side of the fitted median, however many clicks there are.
constexpr double kShapeError = 0.005;

double Milliseconds(double log_seconds) { return 1000 * std::exp(log_seconds); }

double Limited(double clicks, double limit) { return clicks / (1 + clicks / limit); }

// Takes out what stands far above the bins on both sides, such as a time-out or the end of a video,
// and returns the number of clicks in it.
double LevelPiles(Histogram& histogram) {
  constexpr double kWidestBin = 0.13;  // In a wider bin a real bump could look like a pile.
  constexpr double kChanceErrors = 3;
  constexpr Ramp kTimesTheNeighbors = {1.3, 2};
  const auto width = [&](size_t bin) { return histogram.edges[bin + 1] - histogram.edges[bin]; };
  const std::vector<double> counts = histogram.counts;
  double piled = 0;
  for (size_t bin = 1; bin + 1 < counts.size(); ++bin) {
    if (width(bin) > kWidestBin || counts[bin] <= kChanceErrors) continue;
    const double level =
        width(bin) * std::max(counts[bin - 1] / width(bin - 1), counts[bin + 1] / width(bin + 1));
    const double by_chance = level + kChanceErrors * std::sqrt(level + 1);
    const double pile = (counts[bin] - level) * kTimesTheNeighbors(counts[bin] / by_chance);
    histogram.counts[bin] -= pile;
    piled += pile;
  }
  return piled;
}

// Fewer bins make a faster fit. They stay narrowest from 3 to 10 s, where a bump is narrowest in x.
Histogram Coarsened(const Histogram& fine, double weight) {
  const auto least_width = [](double x) {
    return x < std::log(2.99) ? 0.15 : x < std::log(9.99) ? 0.1 : 0.21;
  };
  Histogram coarse;
  coarse.edges.reserve(BumpFitter::kMaxBumpBins + 1);
  coarse.counts.reserve(BumpFitter::kMaxBumpBins);
  for (size_t bin = 0; bin < fine.counts.size(); ++bin) {
    if (bin == 0 || fine.edges[bin] - coarse.edges.back() >= least_width(coarse.edges.back())) {
      coarse.edges.push_back(fine.edges[bin]);
      coarse.counts.push_back(0);
    }
    coarse.counts.back() += weight * fine.counts[bin];
  }
  coarse.edges.push_back(fine.edges.back());
  return coarse;
}

// Kolmogorov's distance over short dwell, less what chance explains nineteen times in twenty.
double Misfit(const Histogram& histogram, const BumpFit& fit) {
  const double total = histogram.total();
  double gap = 0;
  double largest = 0;
  for (size_t bin = 0; histogram.edges[bin] < LogSeconds(kExactBelowMs); ++bin) {
    gap += histogram.counts[bin] / total - fit.shares[bin];
    largest = std::max(largest, std::abs(gap));
  }
  return std::max(0.0, largest - 1 / std::sqrt(total));
}

// A curve that is concave, so that one click moves belief * share by little all the way up.
double Belief(const BumpFitter& fitter, const BumpFit& fit, double clicks) {
  const double evidence_clicks = Limited(clicks, kMostEvidenceClicks);
  const double scale = evidence_clicks / Limited(clicks, kMostFittedClicks);
  const double chance = kChanceGain * std::log(std::max(1.0, evidence_clicks / kChanceClicks));
  const double gain =
      scale * fitter.Evidence(fit, chance / scale, (chance + kGainToCertainty) / scale);
  const double lacking = 1 - Ramp{chance, chance + kGainToCertainty}(gain);
  return 1 - lacking * lacking;
}

// The steps of FindAccidents for a tally that has a histogram, over the state that they share.
class AccidentFinder {
 public:
  // `counted` is the tally's human dwell, and `leveled` is that without its piles.
  AccidentFinder(const DwellTally& tally, const Histogram& counted, const Histogram& leveled,
                 Accidents& found)
      : tally_(tally),
        counted_(counted),
        found_(found),
        first_(counted.edges.front()),
        human_(leveled.total()),
        human_clicks_(human_ * tally.precision()),
        fitted_clicks_(Limited(human_clicks_, kMostFittedClicks)),
        histogram_(Coarsened(leveled, fitted_clicks_ / human_)),
        below_(std::max(0.0, found.measured - counted.total() - tally.From(kMaxDwellMs + 1))) {}

  void Run(const AccidentOptions& options) {
    FitBump(options);
    CountAccidents();
    SetThreshold(options.rule);
  }

 private:
  void FitBump(const AccidentOptions& options) {
    // In long steps the zeros hide the bump's left side. All that they say is that it is no larger.
    std::optional<double> most_below;
    if (found_.resolution_ms > kHumanFromMs)
      most_below = (below_ + tally_.zeros()) * fitted_clicks_ / human_;
    const BumpFitter fitter(histogram_, options.prior, most_below);
    fit_ = fitter.Fit();
    found_.belief = options.least_belief;
    if (found_.belief < 1) {
      const double borrowed = options.network_belief * (1 - kOwnEvidence(human_clicks_));
      found_.belief =
          std::max(found_.belief, std::lerp(borrowed, 1.0, Belief(fitter, fit_, human_clicks_)));
    }
    found_.mixture = Rounded(fit_.ToProto());
    found_.misfit = Misfit(histogram_, fit_);
    found_.log_median = fit_.log_median();
    found_.log_median_error = fit_.log_median_error;
    found_.log_width = fit_.log_width();
  }

  void CountAccidents() {
    const double visits_below =
        human_ * fit_.BackgroundBetween(first_ - BumpFit::kFarBelow, first_);
    // Zeros are real only in an app that reports in steps, and only as many as the fit expects.
    if (found_.resolution_ms > 1) {
      const double expected = visits_below + human_ * fit_.BumpBetween(-INFINITY, first_);
      const double true_zeros = std::clamp(expected - below_, 0.0, tally_.zeros());
      found_.false_zeros -= true_zeros;
      found_.measured += true_zeros;
      below_ += true_zeros;
    }
    const double measured = found_.measured;
    const double instant = tally_.Between(1, kHumanFromMs);
    // A bump that is not believed may have taken the left tail of the visits. That tail has at most
    // as many clicks under kHumanFromMs as up to four times that, for a Weibull of shape 0.5 or
    // more.
    const double tail_below = tally_.Between(kHumanFromMs, 4 * kHumanFromMs);
    accidents_ = human_ * fit_.BumpBetween(first_, INFINITY) +
                 std::max(0.0, below_ - std::max(visits_below, (1 - found_.belief) * tail_below));
    found_.accidental = found_.belief * accidents_ / measured;
    found_.stray_instant = (1 - found_.belief) *
                           std::max(0.0, instant - std::max(visits_below, tail_below)) / measured;
    found_.human_flagged =
        found_.belief * std::max(0.0, UnderCenter() - instant) / (measured - instant);
    // To the fit's error come those of the clicks under the histogram, and of how the accidents
    // happen to fall on the two sides of their median, which is at most a quarter of their number.
    const double count_variance = (below_ + CountedWeight() * accidents_ / 4) / tally_.precision();
    found_.error = std::hypot(fit_.share_under_error * human_, std::sqrt(count_variance),
                              kShapeError * accidents_) /
                   measured;
  }

  void SetThreshold(ThresholdRule rule) {
    const bool crossover = rule == ThresholdRule::kCrossover;
    const double cut =
        crossover ? LogSeconds(std::max(1, CrossoverMs(found_.mixture))) : fit_.log_median();
    const double under = Under(cut);
    const double if_real = crossover ? under : UnderCenter();
    const double share = found_.belief * if_real / found_.measured;
    const double margin = kZ95 * found_.error * (crossover ? 2 : 1);
    // A bump that is not believed could be anywhere, and its error says little. The interval then
    // reaches to the share that half of such fits would miss, which is about 1 / sqrt(clicks).
    const double upper = if_real / found_.measured + margin;
    const double unseen = std::min(upper, share + 1 / std::sqrt(human_clicks_));
    found_.flagged = {share, std::max(0.0, share - margin),
                      std::min(1.0, std::lerp(unseen, upper, found_.belief))};

    const double threshold_ms =
        QuantileMs(under > 0 ? found_.belief * if_real / under : found_.belief, cut);
    const double stretch = std::exp(kZ95 * fit_.log_median_error);
    const auto whole = [](double ms) { return std::round(std::min<double>(ms, kExactBelowMs)); };
    found_.threshold_ms = {whole(threshold_ms), whole(threshold_ms / stretch),
                           whole(Milliseconds(cut) * stretch)};
  }

  double CountedWeight() const { return human_clicks_ / (human_clicks_ + kClicksToCount); }

  // The clicks that the fit expects between two values of x.
  double Expected(double from, double to) const {
    return human_ * (fit_.BumpBetween(from, to) + fit_.BackgroundBetween(from, to)) +
           kLeastExpected;
  }

  // The clicks under x. The fit divides the bin that holds x.
  double Under(double x) const {
    if (x <= first_) return below_ * std::exp(x - first_);
    const std::vector<double>& edges = counted_.edges;
    double counted = 0;
    size_t bin = 0;
    for (; edges[bin + 1] <= x; ++bin) counted += counted_.counts[bin];
    counted +=
        counted_.counts[bin] * Expected(edges[bin], x) / Expected(edges[bin], edges[bin + 1]);
    return below_ + std::lerp(Expected(first_, x), counted, CountedWeight());
  }

  // The clicks under the bump's median, but never more than there are accidents. So a small bump on
  // many short visits does not get all of those flagged.
  double UnderCenter() const { return std::min(Under(fit_.log_median()), accidents_); }

  // The dwell under which lies the share `part` of the clicks that are under x, by the fit.
  double QuantileMs(double part, double x) const {
    if (part >= 1 || x <= first_) return part * Milliseconds(x);
    double wanted = part * (below_ + Expected(first_, x));
    if (wanted <= below_) return wanted > 0 ? Milliseconds(first_) * wanted / below_ : 0;
    wanted -= below_;
    const std::vector<double>& edges = histogram_.edges;
    size_t bin = 0;
    for (; edges[bin + 1] < x && wanted > human_ * fit_.shares[bin]; ++bin)
      wanted -= human_ * fit_.shares[bin];
    const double end = std::min(x, edges[bin + 1]);
    const double inside = end < x ? human_ * fit_.shares[bin] : Expected(edges[bin], end);
    return Milliseconds(std::lerp(edges[bin], end, std::min(1.0, wanted / inside)));
  }

  static constexpr double kLeastExpected = 1e-12;  // Keeps a ratio of two expectations finite.

  const DwellTally& tally_;
  const Histogram& counted_;
  Accidents& found_;
  const double first_;  // The histogram's first edge.
  const double human_;  // Its clicks, in the tally's units.
  const double human_clicks_;
  const double fitted_clicks_;
  const Histogram histogram_;  // The one that is fitted, with fitted_clicks_ in it.
  double below_;               // The clicks under it that are really that short.
  BumpFit fit_;
  double accidents_ = 0;
};

}  // namespace

Accidents FindAccidents(const DwellTally& tally, const AccidentOptions& options) {
  Accidents found;
  found.resolution_ms = tally.ResolutionMs();
  found.false_zeros = tally.zeros();
  found.measured = tally.From(1);
  if (found.measured <= 0) return found;
  const Histogram counted = ToHistogram(tally.bins(), found.resolution_ms,
                                        {.from_ms = kHumanFromMs, .merge_empty = false});
  Histogram leveled = counted;
  found.piled = LevelPiles(leveled) / found.measured;
  const double instant = tally.Between(1, kHumanFromMs);
  if (leveled.total() >= 1) {
    AccidentFinder(tally, counted, leveled, found).Run(options);
  } else {
    found.stray_instant = instant / found.measured;
    found.piled = 1 - found.stray_instant;
    found.flagged.upper = 1;
  }
  found.instant = instant / found.measured;
  found.clicks = found.measured * tally.precision();
  return found;
}

}  // namespace adrank
