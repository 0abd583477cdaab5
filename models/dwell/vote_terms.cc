#include "models/dwell/vote_terms.h"

#include "core/base/text.h"
#include "models/dwell/click_rates.h"
#include "models/dwell/discounts.h"

namespace adrank {
namespace {

// `Unit` is v1::App or v1::Segment.
template <typename Unit>
void SetThreshold(const ThresholdFit& fit, Unit& unit) {
  unit.set_threshold_ms(static_cast<int32_t>(fit.threshold_ms.value));
  unit.set_threshold_source(fit.source);
  if (fit.resolution_ms > 1) unit.set_dwell_resolution_ms(fit.resolution_ms);
  if (fit.has_own_threshold()) SetInterval(fit.threshold_ms, *unit.mutable_threshold_interval_ms());
  if (fit.pooled_first_is_accidental) *unit.mutable_mixture() = ToProto(*fit.pooled);
  if (fit.long_click_ms) unit.set_long_click_ms(*fit.long_click_ms);
}

// The steps of SetTermsByVotes, over the state that they share.
class VoteFit {
 public:
  explicit VoteFit(ClickTerms& terms)
      : terms_(terms),
        logged_(terms.logged),
        options_(terms.options),
        votes_(options_.votes),
        model_(terms.model),
        fits_(logged_.size()) {}

  absl::Status Run() {
    FitThresholds();
    if (votes_.shared_threshold) {
      const auto largest = std::ranges::max_element(
          logged_, {}, [](const AppClicks& app) { return app.Sum(&SegmentClicks::measured); });
      ADRANK_RETURN_IF_ERROR(ShareThresholdOf(static_cast<int>(largest - logged_.begin())));
    }
    MeasureRates();
    std::optional<int> pivot = ChoosePivot(Candidates(), terms_.previous.pivot_app_id());
    if (!options_.discounts.pivot.empty()) {
      ADRANK_ASSIGN_OR_RETURN(pivot, terms_.NamedPivot());
    }
    return pivot ? SetDiscounts(*pivot) : absl::OkStatus();
  }

 private:
  void FitThresholds() {
    v1::ClickFitResult::AdMixtures& mixtures = *terms_.result.mutable_ad_mixtures();
    if (votes_.family == v1::DWELL_FAMILY_UNSPECIFIED) {
      const std::vector<double> means = MeanAicByFamily(logged_);
      mixtures.mutable_mean_aic_by_family()->Add(means.begin(), means.end());
      votes_.family = static_cast<v1::DwellFamily>(
          v1::LOG_NORMAL + (std::ranges::min_element(means) - means.begin()));
    }
    mixtures.set_family(votes_.family);
    terms_.ForEachLogged([&](int i) { FitApp(i); });

    mixtures.mutable_ads_by_components()->Resize(kMaxComponents, 0);
    std::vector<double> own_ms;
    for (const ThresholdFit& fit : fits_) {
      for (int k = 0; k < kMaxComponents; ++k)
        mixtures.mutable_ads_by_components()->at(k) += fit.ads_by_components[k];
      if (fit.has_own_threshold()) own_ms.push_back(fit.threshold_ms.value);
    }
    terms_.SetDefaultThreshold(std::move(own_ms));
  }

  void FitApp(int i) {
    const AppClicks& clicks = logged_[i];
    const auto fit_of = [&](const ClickSubset& subset) {
      return FitThreshold(clicks, subset, votes_, options_.rule);
    };
    v1::App& app = *model_.mutable_apps(i);
    const ThresholdFit& whole = fits_[i] = fit_of({});
    SetThreshold(whole, app);
    terms_.result.mutable_apps(i)->set_votes(whole.votes);
    terms_.KeepHistogram(i, whole.bins, whole.resolution_ms,
                         whole.pooled ? ToProto(*whole.pooled) : v1::DwellMixture(),
                         whole.pooled_first_is_accidental);
    for (const auto& [name, unused] : clicks.segments) {
      if (name.empty() || clicks.segments.size() == 1) continue;
      const ThresholdFit fit = fit_of({.segment = name});
      if (fit.source == v1::DEFAULT) continue;  // The app's threshold is the better guess.
      v1::Segment& segment = *app.add_segments();
      segment.set_segment(name);
      SetThreshold(fit, segment);
    }
    if (!whole.has_own_threshold()) return;
    for (const Week week : RecentWeeks(clicks)) {
      const ThresholdFit fit = fit_of({.week = week});
      if (fit.has_own_threshold())
        AddWeek(week, fit.threshold_ms.value, *terms_.result.mutable_apps(i));
    }
  }

  absl::Status ShareThresholdOf(int source) {
    const v1::App giver = model_.apps(source);
    if (!HasThreshold(giver) || giver.threshold_ms() > kExactBelowMs) {
      return Invalid(
          "app {} has no fitted threshold ({}) to share with the others; fit one per app",
          Quoted(giver.app_id()), v1::ThresholdSource_Name(giver.threshold_source()));
    }
    model_.set_default_threshold_ms(giver.threshold_ms());
    for (int i = 0; i < terms_.logged_count(); ++i) {
      v1::App& app = *model_.mutable_apps(i);
      app.clear_segments();
      if (i == source) continue;
      app.set_threshold_ms(giver.threshold_ms());
      app.set_threshold_source(v1::SHARED);
      app.clear_threshold_interval_ms();
    }
    return absl::OkStatus();
  }

  Estimate Nacr(double clicks, double accidental) const {
    return Proportion(std::max(0.0, clicks - accidental), clicks, options_.discounts.interval);
  }

  void MeasureRates() {
    const DiscountOptions& discounts = options_.discounts;
    for (int i = 0; i < terms_.logged_count(); ++i) {
      v1::App& app = *model_.mutable_apps(i);
      const v1::ClickStatistics& seen = app.statistics();
      if (seen.measured_clicks() == 0) continue;
      const Flagged flagged = CountFlagged(logged_[i], app);
      SetNacr(
          Nacr(static_cast<double>(discounts.unmeasured_as_valid ? seen.clicks()
                                                                 : seen.measured_clicks()),
               discounts.nacr_from_mixture ? AccidentalByMixture(fits_[i], flagged, options_.rule)
                                           : flagged.clicks),
          app);
    }
  }

  std::vector<PivotCandidate> Candidates() const {
    std::vector<PivotCandidate> candidates;
    for (int i = 0; i < model_.apps_size(); ++i) {
      const v1::App& app = model_.apps(i);
      // An app that is absent from the log can stay the pivot, but cannot become it.
      const bool eligible =
          i < terms_.logged_count() || app.app_id() == terms_.previous.pivot_app_id();
      candidates.push_back({app.app_id(),
                            eligible && app.statistics().has_nacr() && HasThreshold(app),
                            app.statistics().measured_clicks(), NacrOf(app)});
    }
    return candidates;
  }

  absl::Status SetDiscounts(int pivot) {
    if (votes_.common_ads) {
      if (pivot >= terms_.logged_count()) {
        return Invalid("--common-ads needs the clicks of the pivot, {}",
                       Quoted(model_.apps(pivot).app_id()));
      }
      ADRANK_RETURN_IF_ERROR(ShareThresholdOf(pivot));
      MeasureRates();
    }
    for (int i = 0; i < terms_.logged_count(); ++i) {
      if (i != pivot) SetFactor(i, pivot);
    }
    terms_.SetPivot(pivot);
    return absl::OkStatus();
  }

  void SetFactor(int i, int pivot) {
    v1::App& app = *model_.mutable_apps(i);
    auto measured = static_cast<double>(app.statistics().measured_clicks());
    Estimate own = NacrOf(app);
    Estimate pivots = NacrOf(model_.apps(pivot));
    if (votes_.common_ads) {
      const auto [here, there] =
          CountCommonAds(logged_[i], app, logged_[pivot], model_.apps(pivot));
      if (here.measured == 0) return;
      measured = here.measured;
      own = Nacr(here.measured, here.accidental);
      pivots = Nacr(there.measured, there.accidental);
    }
    if (measured == 0) return;
    app.set_discount_factor(DiscountFactor(own, pivots, measured));
    SetInterval(FactorInterval(app.discount_factor(), own, pivots),
                *app.mutable_discount_factor_interval());
  }

  ClickTerms& terms_;
  const std::vector<AppClicks>& logged_;
  const ClickFitOptions& options_;
  VoteOptions votes_;  // With the family that was chosen.
  v1::Model& model_;
  std::vector<ThresholdFit> fits_;  // By logged app.
};

}  // namespace

absl::Status SetTermsByVotes(ClickTerms& terms) { return VoteFit(terms).Run(); }

}  // namespace adrank
