#include "models/replay/tuning.h"

#include <cmath>

#include "core/model/limits.h"

namespace adrank {
namespace {

// The search is between these multiples of the break-even price. At the first no winner changes,
// and at the second the rule has become BOUNDED_LOSS.
constexpr double kLowestPrice = 1e-4;
constexpr double kHighestPrice = 1e2;
// It ends once the price is known to this share of itself.
constexpr double kPriceTolerance = 0.01;
// The margin under a limit, in half-widths of the loss's 95% interval. A fresh log is as noisy as
// this one, which calls for sqrt(2) of them. The rest is because a few auctions make most of a
// loss, so a log that happens to lack them understates both the loss and its interval.
constexpr double kFreshMargin = 2;
// A wider band allows a larger loss on one impression, so it has to be better by this share.
constexpr double kWiderBandGain = 0.01;

// The worst of the losses that count, each as `measure` gives it.
template <typename Measure>
double LossOf(const Goal& goal, const Setting& setting, Measure measure) {
  return std::max(goal.loss() != Goal::PAID_LOSS ? measure(setting.ecpi_loss()) : -INFINITY,
                  goal.loss() != Goal::ECPI_LOSS ? measure(setting.paid_loss()) : -INFINITY);
}

bool Meets(const Goal& goal, const Setting& setting) {
  if (goal.has_hide_cut()) return setting.hides_prevented().value() >= goal.hide_cut();
  return LossOf(goal, setting, [](const v1::Figure& loss) {
           return loss.value() + kFreshMargin * (loss.upper() - loss.value());
         }) <= goal.max_loss();
}

// Both meet the goal, and `setting` has the wider band.
bool IsBetter(const Goal& goal, const Setting& setting, const Setting& best) {
  if (goal.has_max_loss())
    return setting.hides_prevented().value() >
           best.hides_prevented().value() * (1 + kWiderBandGain);
  const auto value = [](const v1::Figure& loss) { return loss.value(); };
  return LossOf(goal, setting, value) < LossOf(goal, best, value) * (1 - kWiderBandGain);
}

}  // namespace

int64_t RoundedHidePrice(double hide_price_micros) {
  const double price = std::clamp(hide_price_micros, 1.0, static_cast<double>(kMaxHidePriceMicros));
  const double unit = std::pow(10, std::floor(std::log10(price)) - 2);
  return std::llround(std::round(price / unit) * unit);
}

absl::StatusOr<Setting> Tune(const Replayer& replayer, const RateEstimate& estimate,
                             std::span<const double> taus, const Goal& goal) {
  const double scale = replayer.BreakEvenHidePrice(estimate);
  std::optional<Setting> best;
  double deepest_cut = 0;
  // Both the loss and the cut rise with the price, so bisection finds where the goal is just met.
  for (const double tau : taus) {
    std::optional<Setting> found;
    // Returns whether a higher price is called for.
    const auto attempt = [&](double multiple) {
      Setting setting =
          replayer.Run(estimate, v1::HIDE_PRICED, tau, RoundedHidePrice(scale * multiple));
      deepest_cut = std::max(deepest_cut, setting.hides_prevented().value());
      const bool meets = Meets(goal, setting);
      if (meets) found = std::move(setting);
      return meets == goal.has_max_loss();
    };
    double high = kHighestPrice;
    double low = attempt(high) ? high : kLowestPrice;
    while (high > low * (1 + kPriceTolerance)) {
      const double middle = std::sqrt(low * high);
      (attempt(middle) ? low : high) = middle;
    }
    if (found && (!best || IsBetter(goal, *found, *best))) best = std::move(found);
  }
  if (best) return *best;
  if (goal.has_max_loss())
    return Invalid("no setting keeps the loss surely within {:.2f}%; give more auctions",
                   100 * goal.max_loss());
  return Invalid(
      "no setting prevents {:.1f}% of hides: the most, with tau up to {}, is {:.1f}%. Give a wider "
      "--tau, or a smaller cut",
      100 * goal.hide_cut(), taus.back(), 100 * deepest_cut);
}

}  // namespace adrank
