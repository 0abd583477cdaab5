#include "models/dwell/network_prior.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "models/dwell/click_memory.h"
#include "models/dwell/ramp.h"

namespace adrank {
namespace {

// More would tell no more about the network, and each is one more fit.
constexpr size_t kReferenceApps = 100;
// How much the bumps of a network, or of one app's segments, are always allowed to differ.
constexpr double kLeastMedianSpread = 0.2;
constexpr double kLeastWidthSpread = 0.3;
// What is expected beforehand counts as this much of an app.
constexpr double kVagueWeight = 0.5;

double WeightOf(const Accidents& app) {
  return app.belief / (1 + std::pow(app.log_median_error / kLeastMedianSpread, 2));
}

// The weighted mean and spread of `field` over `apps`, with `vague` as half an app more.
BumpPrior::Belief Pooled(std::span<const Accidents> apps, double Accidents::* field,
                         const BumpPrior::Belief& vague, double least_spread) {
  double weight = kVagueWeight;
  double sum = kVagueWeight * vague.center;
  for (const Accidents& app : apps) {
    weight += WeightOf(app);
    sum += WeightOf(app) * app.*field;
  }
  const double mean = sum / weight;
  double squares = kVagueWeight * vague.spread * vague.spread;
  for (const Accidents& app : apps) squares += WeightOf(app) * std::pow(app.*field - mean, 2);
  return {mean, std::max(std::sqrt(squares / weight), least_spread)};
}

// Each app has a say by its clicks, up to a limit, and half an app without a bump is added.
double ShareWithBump(std::span<const Accidents> apps) {
  constexpr Ramp kSay = {0, 2000};
  double with_bump = 0;
  double all = kVagueWeight;
  for (const Accidents& app : apps) {
    with_bump += kSay(app.clicks) * app.belief;
    all += kSay(app.clicks);
  }
  return with_bump / all;
}

}  // namespace

AccidentOptions OptionsForApp(const v1::ClickHistory& history, ThresholdRule rule) {
  std::vector<std::pair<double, int>> by_size;  // Minus the clicks, and the position.
  by_size.reserve(history.apps_size());
  for (int i = 0; i < history.apps_size(); ++i)
    by_size.emplace_back(-Recalled(history.apps(i)).all.From(kHumanFromMs), i);
  std::ranges::sort(by_size);
  std::vector<Accidents> apps(std::min(by_size.size(), kReferenceApps));
  tbb::parallel_for(size_t{0}, apps.size(), [&](size_t i) {
    apps[i] = FindAccidents(Recalled(history.apps(by_size[i].second)).all, {});
  });
  const BumpPrior vague;
  return {{Pooled(apps, &Accidents::log_median, vague.log_median, kLeastMedianSpread),
           Pooled(apps, &Accidents::log_width, vague.log_width, kLeastWidthSpread)},
          rule,
          /*least_belief=*/0,
          ShareWithBump(apps)};
}

AccidentOptions OptionsForPart(const AccidentOptions& options, const Accidents& app) {
  const auto toward = [&](const BumpPrior::Belief& network, double center, double spread) {
    return BumpPrior::Belief{std::lerp(network.center, center, app.belief),
                             std::lerp(network.spread, spread, app.belief)};
  };
  return {{toward(options.prior.log_median, app.log_median, kLeastMedianSpread),
           toward(options.prior.log_width, app.log_width, kLeastWidthSpread)},
          options.rule,
          app.belief};
}

}  // namespace adrank
