// An app's factor is
//
//   factor = lerp(last trustworthy factor, 1 - size * (1 - min(1, generous NACR / benchmark)),
//   trust)
//
// where the benchmark is the highest NACR that some well measured and trusted app has, less a
// margin. Every term is continuous in the counts, and none depends on which app has the name of
// pivot.
#include "models/dwell/bump_terms.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <numeric>

#include "core/base/hash.h"
#include "core/model/limits.h"
#include "models/dwell/discounts.h"
#include "models/dwell/network_prior.h"
#include "models/dwell/ramp.h"
#include "models/dwell/trust.h"

namespace adrank {
namespace {

// With this many clicks an app gets half of its discount, and its lack of a bump starts to mean
// that it is clean.
constexpr double kFewClicks = 200;
// With fewer clicks an app cannot be the pivot, and a week or the length of visits is not fitted.
constexpr Ramp kEnoughClicks = {500, 1000};
// An app is well measured with this many clicks, or with as many as the largest. Until then its bid
// for the benchmark is lowered by up to kHandicap, so that the others' factors move only slowly as
// a small and better app grows.
constexpr double kWellMeasuredClicks = 5000;
constexpr double kHandicap = 0.2;

// Where long visits take over, if the two kinds of visit are distinct.
std::optional<int32_t> LongClickOf(const v1::DwellMixture& mixture) {
  constexpr double kLeastWeight = 0.05;
  constexpr double kLeastScalesApart = 1.5;
  const auto& shorter = mixture.components(1);
  const auto& longer = mixture.components(2);
  if (std::min(shorter.weight(), longer.weight()) < kLeastWeight ||
      longer.location() - shorter.location() <
          kLeastScalesApart * (shorter.scale() + longer.scale()) / 2) {
    return std::nullopt;
  }
  return LongClickMs(mixture, 1000 * std::exp(shorter.location()),
                     1000 * std::exp(longer.location()));
}

// The mixture with as much of its bump as is believed. With none of it, the bump is left out.
v1::DwellMixture Believed(const Accidents& found) {
  v1::DwellMixture mixture = found.mixture;
  auto& parts = *mixture.mutable_components();
  if (parts.empty()) return mixture;
  const double total = 1 - parts[0].weight() * (1 - found.belief);
  parts[0].set_weight(parts[0].weight() * found.belief);
  if (found.belief == 0) parts.erase(parts.begin());
  for (auto& part : parts) part.set_weight(part.weight() / total);
  return Rounded(std::move(mixture));
}

// `Unit` is v1::App or v1::Segment.
template <typename Unit>
void SetThreshold(const Accidents& found, Unit& unit) {
  if (found.resolution_ms > 1) unit.set_dwell_resolution_ms(found.resolution_ms);
  if (found.clicks < kMinClicksForDiscount || (found.clicks < kFewClicks && found.belief < 0.5)) {
    unit.set_threshold_source(v1::DEFAULT);
    return;
  }
  unit.set_threshold_ms(static_cast<int32_t>(found.threshold_ms.value));
  unit.set_threshold_source(found.belief > 0 ? v1::POOLED : v1::NO_COMPONENT);
  if (found.belief > 0) {
    SetInterval(found.threshold_ms, *unit.mutable_threshold_interval_ms());
    *unit.mutable_mixture() = Believed(found);
  }
  if (found.clicks < kEnoughClicks.to || found.mixture.components().empty()) return;
  if (const std::optional<int32_t> ms = LongClickOf(found.mixture)) unit.set_long_click_ms(*ms);
}

// Fits each segment by itself, and puts their flagged share and their misfit in place of the app's.
// A segment in heartbeats would look clean, so the others speak for it.
void FitSegments(const AppHistory& history, const AccidentOptions& options, Accidents& whole,
                 v1::App& app) {
  double measured = 0;
  double flagged = 0;
  double misfit = 0;
  for (const auto& kept : history.segments()) {
    DwellTally tally = FromProto(kept.past());
    tally.Add(FromProto(kept.newest()));
    const Accidents found = FindAccidents(tally, options);
    const double weight = found.measured * (1 - Coarseness(tally).weight);
    if (weight == 0) continue;
    measured += weight;
    flagged += weight * found.flagged.value;
    misfit += weight * found.misfit;
    v1::Segment segment;
    SetThreshold(found, segment);
    if (kept.segment().empty() || segment.threshold_source() == v1::DEFAULT) continue;
    segment.set_segment(kept.segment());
    *app.add_segments() = std::move(segment);
  }
  if (measured <= 0) return;
  const double shift = flagged / measured - whole.flagged.value;
  for (double* share : {&whole.flagged.value, &whole.flagged.lower, &whole.flagged.upper})
    *share = std::clamp(*share + shift, 0.0, 1.0);
  whole.misfit = misfit / measured;
}

// What an app has that has never been believed.
v1::App NoDiscount() {
  v1::App app;
  app.set_threshold_source(v1::DEFAULT);
  app.set_discount_factor(1);
  return app;
}

// The steps of SetTermsByBump, over the state that they share.
class BumpTerms {
 public:
  BumpTerms(ClickTerms& terms, std::span<AppHistory* const> histories)
      : terms_(terms),
        discounts_(terms.options.discounts),
        model_(terms.model),
        histories_(histories),
        apps_(histories.size()) {}

  absl::Status Run(const v1::ClickHistory& history) {
    const AccidentOptions options = OptionsForApp(history, terms_.options.rule);
    terms_.ForEachLogged([&](int i) { FitApp(i, options); });
    const double usual_missing_share = UsualMissingShare(MissingShares());
    for (const v1::App& app : model_.apps())
      well_measured_clicks_ = std::clamp(app.statistics().effective_clicks(), well_measured_clicks_,
                                         kWellMeasuredClicks);
    StringMap<const v1::App*> previous;
    for (const v1::App& app : terms_.previous.apps()) previous[app.app_id()] = &app;
    tbb::parallel_for(0, terms_.logged_count(), [&](int i) {
      const v1::App* const* before = FindOrNull(previous, model_.apps(i).app_id());
      Judge(i, usual_missing_share, before != nullptr ? *before : nullptr);
    });
    ADRANK_RETURN_IF_ERROR(SetDiscounts());
    std::vector<double> own_ms;
    for (int i = 0; i < terms_.logged_count(); ++i) {
      if (HasThreshold(model_.apps(i)) && (apps_[i].found.belief == 1 || apps_[i].trust < 0.5))
        own_ms.push_back(model_.apps(i).threshold_ms());
    }
    terms_.SetDefaultThreshold(std::move(own_ms));
    AddWarnings();
    return absl::OkStatus();
  }

 private:
  struct Logged {
    Accidents found;
    MissingShare missing;
    double zero_share = 0;  // Of all clicks, the zeros that stand for missing.
    Estimate nacr;          // By its clicks, whether or not they are trusted.
    double generous_nacr = 1;
    Doubt doubt;
    double trust = 1;
    double standing = 0;  // Its bid for the benchmark.
  };

  void FitApp(int i, const AccidentOptions& options) {
    const DwellTally tally = Recalled(*histories_[i]).all;
    Logged& logged = apps_[i];
    Accidents& found = logged.found = FindAccidents(tally, options);
    logged.missing = MissingShare::Of(tally, found);
    logged.zero_share = found.false_zeros / tally.clicks();
    v1::App& app = *model_.mutable_apps(i);
    SetThreshold(found, app);
    if (terms_.options.histograms)
      terms_.KeepHistogram(i, tally.bins(), found.resolution_ms, Believed(found), found.belief > 0);
    const AccidentOptions part_options = OptionsForPart(options, found);
    if (histories_[i]->segments_size() > 1) FitSegments(*histories_[i], part_options, found, app);
    if (found.belief == 1) FitWeeks(i, part_options);
    if (found.measured > 0) MeasureRate(tally, logged, app);
  }

  void FitWeeks(int i, const AccidentOptions& options) {
    const AppClicks& clicks = terms_.logged[i];
    if (static_cast<double>(clicks.Sum(&SegmentClicks::measured)) < kEnoughClicks.to) return;
    for (const Week week : RecentWeeks(clicks)) {
      const DwellTally tally = clicks.Tally({.week = week});
      if (tally.From(kHumanFromMs) >= kEnoughClicks.to)
        AddWeek(week, FindAccidents(tally, options).threshold_ms.value,
                *terms_.result.mutable_apps(i));
    }
  }

  void MeasureRate(const DwellTally& tally, Logged& logged, v1::App& app) const {
    const Accidents& found = logged.found;
    Estimate accidents = found.flagged;
    if (discounts_.nacr_from_mixture) {
      // The threshold flags about half of the accidents, so their share is half as precise.
      accidents = {found.accidental, found.accidental - 2 * (accidents.value - accidents.lower),
                   found.accidental + 2 * (accidents.upper - accidents.value)};
    }
    const double counted = discounts_.unmeasured_as_valid ? found.measured / tally.clicks() : 1;
    const auto valid = [&](double share) { return std::clamp(1 - counted * share, 0.0, 1.0); };
    logged.nacr = {valid(accidents.value), valid(accidents.upper), valid(accidents.lower)};
    const double clicks = found.clicks / counted;
    logged.generous_nacr =
        Proportion(logged.nacr.value * clicks, clicks, discounts_.interval).upper;
    SetNacr(logged.nacr, app);
    app.mutable_statistics()->set_effective_clicks(std::round(found.clicks));
  }

  std::vector<MissingShare> MissingShares() const {
    std::vector<MissingShare> shares;
    for (int i = 0; i < model_.apps_size(); ++i) {
      const v1::ClickStatistics& seen = model_.apps(i).statistics();
      shares.push_back(
          i < terms_.logged_count()
              ? apps_[i].missing
              : MissingShare{seen.unmeasured_share(), static_cast<double>(seen.clicks())});
    }
    return shares;
  }

  // The NACR less about one standard error. With `--interval mle` there is no such caution.
  double Cautious(const Estimate& nacr) const {
    return discounts_.interval == IntervalMethod::kMle ? nacr.value
                                                       : std::midpoint(nacr.lower, nacr.value);
  }

  // Sets the app's trust and standing. Unless the trust is 1, its history then has trusted terms.
  void Judge(int i, double usual_missing_share, const v1::App* before) {
    Logged& logged = apps_[i];
    AppHistory& history = *histories_[i];
    const Recalled clicks(history);
    const bool vouched_for = std::ranges::count(terms_.options.trusted_apps, history.app_id()) > 0;
    logged.doubt = FindDoubt(clicks, logged.found, history, usual_missing_share, vouched_for);
    const double inherited = history.inherited_clicks();
    const double grown = logged.found.clicks < inherited ? logged.found.clicks / inherited : 1;
    logged.trust = (1 - logged.doubt.weight) * grown;
    if (grown == 1) history.clear_inherited_clicks();
    if (vouched_for) history.clear_baseline();
    if (logged.doubt.weight == 0) UpdateBaseline(clicks.all, logged.found, history);
    if (logged.trust == 1) {
      history.clear_trusted();
    } else if (!history.has_trusted()) {
      *history.mutable_trusted() = before != nullptr ? *before : NoDiscount();
    }

    // A pivot from a model without a history keeps its standing until its own counts take over.
    const double handicap = kHandicap * (1 - Ramp{0, well_measured_clicks_}(logged.found.clicks));
    const bool was_pivot = history.app_id() == terms_.previous.pivot_app_id();
    logged.standing =
        (1 - logged.doubt.weight) *
        std::lerp(was_pivot ? Cautious(NacrOf(history.trusted())) : 0,
                  (Cautious(logged.nacr) - handicap) * kEnoughClicks(logged.found.clicks), grown);
    v1::ClickFitResult::AppFit& result = *terms_.result.mutable_apps(i);
    result.set_trust(logged.trust);
    result.set_doubt(logged.doubt.cause);
    if (logged.trust < 0.5) KeepTrustedTerms(history.trusted(), *model_.mutable_apps(i));
    if (logged.doubt.weight == 1) model_.mutable_apps(i)->set_cannot_tell(logged.doubt.cause);
  }

  // All but the app's id and what this log counted.
  static void KeepTrustedTerms(v1::App trusted, v1::App& app) {
    v1::ClickStatistics& seen = *trusted.mutable_statistics();
    if (seen.has_nacr() && !seen.has_effective_clicks())
      seen.set_effective_clicks(static_cast<double>(seen.measured_clicks()));
    seen.set_clicks(app.statistics().clicks());
    seen.set_measured_clicks(app.statistics().measured_clicks());
    seen.set_unmeasured_share(app.statistics().unmeasured_share());
    trusted.set_app_id(app.app_id());
    trusted.clear_cannot_tell();
    app = std::move(trusted);
  }

  // An app that is absent from the log can stay the pivot, but cannot become it.
  double StandingOf(int i) const {
    if (i < terms_.logged_count()) return apps_[i].standing;
    const v1::App& app = model_.apps(i);
    return app.app_id() == terms_.previous.pivot_app_id() ? Cautious(NacrOf(app)) : 0;
  }

  absl::Status SetDiscounts() {
    int pivot = 0;
    for (int i = 1; i < model_.apps_size(); ++i)
      pivot = StandingOf(i) > StandingOf(pivot) ? i : pivot;
    double benchmark = StandingOf(pivot);
    const bool named = !discounts_.pivot.empty();
    if (named) {
      ADRANK_ASSIGN_OR_RETURN(pivot, terms_.NamedPivot());
      benchmark = Cautious(NacrOf(model_.apps(pivot)));
    }
    const Estimate best = NacrOf(model_.apps(pivot));
    for (int i = 0; i < terms_.logged_count(); ++i) SetFactor(i, benchmark, best);
    if (benchmark > 0) terms_.SetPivot(named ? pivot : Holder(benchmark).value_or(pivot));
    return absl::OkStatus();
  }

  // The previous pivot, which keeps the name for as long as no app is surely better.
  std::optional<int> Holder(double benchmark) const {
    const auto found =
        std::ranges::find(model_.apps(), terms_.previous.pivot_app_id(), &v1::App::app_id);
    const int i = static_cast<int>(found - model_.apps().begin());
    if (found == model_.apps().end()) return std::nullopt;
    const bool stays = i >= terms_.logged_count()
                           ? NacrOf(*found).upper >= benchmark
                           : apps_[i].trust == 1 && apps_[i].found.clicks >= kEnoughClicks.to &&
                                 std::min(apps_[i].generous_nacr, apps_[i].nacr.upper) >= benchmark;
    return stays ? std::optional(i) : std::nullopt;
  }

  void SetFactor(int i, double benchmark, const Estimate& best) {
    const Logged& logged = apps_[i];
    if (logged.trust == 0) return;
    const double clicks = logged.found.clicks;
    const double size =
        clicks < kMinClicksForDiscount ? 0 : 1 / (1 + std::pow(kFewClicks / clicks, 2));
    double factor =
        logged.generous_nacr < benchmark ? 1 - size * (1 - logged.generous_nacr / benchmark) : 1;
    if (logged.trust < 1)
      factor = std::lerp(histories_[i]->trusted().discount_factor(), factor, logged.trust);
    v1::App& app = *model_.mutable_apps(i);
    app.set_discount_factor(RoundedFactor(factor));
    if (benchmark > 0 && app.statistics().has_nacr())
      SetInterval(FactorInterval(app.discount_factor(), NacrOf(app), best),
                  *app.mutable_discount_factor_interval());
  }

  // By kind, and within a kind the largest apps first.
  void AddWarnings() {
    constexpr double kManyZeros = 0.05;
    std::vector<int> order(apps_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](int i) { return model_.apps(i).statistics().clicks(); });
    for (const int i : order) {
      const Doubt& doubt = apps_[i].doubt;
      if (doubt.weight < 1) continue;
      // The codes are in the order of the causes.
      const auto code = static_cast<v1::Warning::Code>(v1::Warning::DWELL_TOO_COARSE +
                                                       (doubt.cause - v1::DWELL_TOO_COARSE));
      Warn(terms_.warnings, code, model_.apps(i).app_id(), doubt.value,
           code >= v1::Warning::UNMEASURED_ABOVE_PEERS ? std::optional(doubt.reference)
                                                       : std::nullopt);
    }
    for (const int i : order) {
      const Logged& logged = apps_[i];
      if (logged.doubt.weight == 1 || logged.missing.clicks < kEnoughClicks.to) continue;
      if (logged.doubt.weight > 0)
        Warn(terms_.warnings, v1::Warning::PARTLY_BELIEVED, model_.apps(i).app_id(), logged.trust);
      if (logged.zero_share > kManyZeros)
        Warn(terms_.warnings, v1::Warning::ZEROS_TAKEN_AS_MISSING, model_.apps(i).app_id(),
             logged.zero_share);
    }
  }

  ClickTerms& terms_;
  const DiscountOptions& discounts_;
  v1::Model& model_;
  const std::span<AppHistory* const> histories_;  // By logged app.
  std::vector<Logged> apps_;
  double well_measured_clicks_ = kEnoughClicks.to;
};

}  // namespace

absl::Status SetTermsByBump(ClickTerms& terms, const v1::ClickHistory& history,
                            std::span<AppHistory* const> histories) {
  return BumpTerms(terms, histories).Run(history);
}

}  // namespace adrank
