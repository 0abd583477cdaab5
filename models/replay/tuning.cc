#include "models/replay/tuning.h"

#include <cmath>
#include <numbers>

#include "cli/report/text_table.h"
#include "core/model/limits.h"

namespace adrank {

const Estimate& Goal::LossOf(const ReplayResult& result) const {
  const bool paid =
      measure == LossMeasure::kPaid ||
      (measure == LossMeasure::kWorse && result.paid_loss.upper > result.ecpi_loss.upper);
  return paid ? result.paid_loss : result.ecpi_loss;
}

absl::Status Goal::Check(const ReplayResult& held_out) const {
  // The half that the setting was tuned on had as much noise as this one.
  const auto margin = [](const Estimate& estimate) {
    return (estimate.upper - estimate.lower) / std::numbers::sqrt2;
  };
  const Estimate& loss = LossOf(held_out);
  const Estimate& cut = held_out.hides_prevented;
  if (max_loss ? loss.lower <= *max_loss : cut.value + margin(cut) >= *hide_cut)
    return absl::OkStatus();
  return Invalid(
      "the setting misses the goal on the held-out auctions, so no policy is written; give more "
      "auctions");
}

int64_t RoundedHidePrice(double hide_price_micros) {
  const double price = std::clamp(hide_price_micros, 1.0, static_cast<double>(kMaxHidePriceMicros));
  const double unit = std::pow(10, std::floor(std::log10(price)) - 2);
  return std::llround(std::round(price / unit) * unit);
}

absl::StatusOr<Tuned> Tune(const Replayer& replayer, const RateEstimate& estimate,
                           std::span<const double> taus, const Goal& goal) {
  const double scale = replayer.BreakEvenHidePrice(estimate);
  std::optional<Tuned> best;
  double deepest_cut = 0;
  // Returns whether a higher price is called for.
  const auto attempt = [&](double tau, double log_price) {
    const int64_t price = RoundedHidePrice(scale * std::exp(log_price));
    const ReplayResult result = replayer.Run(estimate, v1::HIDE_PRICED, tau, price);
    const double cut = result.hides_prevented.value;
    const Estimate& loss = goal.LossOf(result);
    deepest_cut = std::max(deepest_cut, cut);
    const bool meets = goal.max_loss ? loss.upper <= *goal.max_loss : cut >= *goal.hide_cut;
    // Taus ascend, and a wider band has to be clearly better: it allows a larger loss on one
    // impression.
    const double margin = best && tau > best->tau ? 0.01 : 0;
    if (meets &&
        (!best || (goal.max_loss ? cut > best->result.hides_prevented.value * (1 + margin)
                                 : loss.value < goal.LossOf(best->result).value * (1 - margin)))) {
      best = {tau, price, result};
    }
    return meets == goal.max_loss.has_value();
  };
  // Both the loss and the cut rise with the price, up to where the rule becomes BOUNDED_LOSS.
  for (const double tau : taus) {
    double low = std::log(1e-4);
    double high = std::log(1e2);
    if (attempt(tau, high)) continue;
    while (high - low > 0.01) {
      const double middle = (low + high) / 2;
      (attempt(tau, middle) ? low : high) = middle;
    }
  }
  if (best) return *best;
  if (goal.max_loss)
    return Invalid("no setting keeps the loss surely within {}; give more auctions",
                   Percent(*goal.max_loss, 2));
  return Invalid(
      "no setting prevents {} of hides: the most, with tau up to {}, is {}. Give a wider --tau, or "
      "a smaller cut",
      Percent(*goal.hide_cut), taus.back(), Percent(deepest_cut));
}

}  // namespace adrank
