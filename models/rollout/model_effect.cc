#include "models/rollout/model_effect.h"

#include <array>
#include <cmath>
#include <random>

#include "core/bill/charge.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

// Enough to place a median within a few percent.
constexpr int kProbeAds = 1000;

struct ProbeClick {
  int64_t dwell_ms;
  double share;
};

// The dwell of a usual app: a fifth of accidents around 1.8 s, and visits around 30 s, both
// log-normal. The clicks lie 2% apart, from 0.1 s to an hour.
std::vector<ProbeClick> MakeProbeClicks() {
  struct Kind {
    double share;
    double median_ms;
    double sigma;
  };
  constexpr std::array<Kind, 2> kKinds = {{{0.2, 1800, 0.4}, {0.8, 30'000, 1.3}}};
  constexpr double kShortestMs = 100;
  constexpr double kStep = 1.02;
  constexpr int kClicks = 530;
  std::vector<ProbeClick> clicks;
  for (int i = 0; i < kClicks; ++i) {
    const double dwell_ms = kShortestMs * std::pow(kStep, i);
    ProbeClick& click = clicks.emplace_back(ProbeClick{std::llround(dwell_ms), 0});
    for (const Kind& kind : kKinds) {
      const double z = std::log(dwell_ms / kind.median_ms) / kind.sigma;
      const double half_step = std::log(kStep) / 2 / kind.sigma;
      click.share += kind.share * (NormalTail(z - half_step) - NormalTail(z + half_step));
    }
  }
  return clicks;
}

// Values by feature name, each at a level drawn evenly.
FeatureValues DrawValues(
    const google::protobuf::RepeatedPtrField<v1::FeatureModel::Feature>& features,
    std::mt19937_64& random) {
  FeatureValues values;
  for (const v1::FeatureModel::Feature& feature : features) {
    if (const auto& edges = feature.bin_edges(); feature.binned() && !edges.empty()) {
      const auto bin = static_cast<int>(random() % (edges.size() + 1));
      values[feature.name()] = fmt::format("{}", bin == 0 ? edges[0] - 1 : edges[bin - 1]);
    } else if (!feature.binned() && !feature.levels().empty()) {
      values[feature.name()] =
          feature.levels(static_cast<int>(random() % feature.levels_size())).value();
    }
  }
  return values;
}

}  // namespace

ModelEffect::ModelEffect(const v1::Model& model)
    : model_(model),
      index_(model, TokenCodec()),
      mean_hide_rate_(index_.hide_rates.network_mean()) {
  const HideRates& rates = index_.hide_rates;
  std::vector<double> known_rates;
  for (const v1::Ad& ad : model.ads()) known_rates.push_back(rates.Find(ad.ad_id())->hide_rate());
  if (!known_rates.empty()) {
    mean_hide_rate_ = Mean(known_rates);
    summary_.set_known_ad_hide_rate(Quantile(std::move(known_rates), 0.5));
  }

  std::mt19937_64 random(kProbeAds);  // Any fixed seed will do.
  const v1::FeatureModel& features = model.feature_model();
  for (int i = 0; i < kProbeAds && !features.features().empty(); ++i) {
    v1::NewAd ad;
    *ad.mutable_features() = DrawValues(features.features(), random);
    if (const auto levels = rates.scorer().LevelsOf(ad)) {
      new_ad_rates_.push_back(rates.scorer().HideRate(*levels));
    }
  }
  for (int i = 0; i < kProbeAds && features.has_context(); ++i) {
    FeatureValues user = DrawValues(features.context().features(), random);
    const std::string app_id = user["app_id"];
    user.erase("app_id");
    rates_in_context_.push_back(rates.contexts().Score(app_id, user).RateOf(mean_hide_rate_));
  }

  summary_.set_version(model.version());
  summary_.set_app_count(model.apps_size());
  summary_.set_ad_count(model.ads_size());
  summary_.set_newest_data_date(model.newest_data_date());
  summary_.set_pivot_app_id(model.pivot_app_id());
  if (!new_ad_rates_.empty()) summary_.set_new_ad_hide_rate(Quantile(new_ad_rates_, 0.5));
  summary_.set_unknown_ad_hide_rate(rates.network_mean());
}

v1::ClickEffect ModelEffect::OnClicks(std::string_view app_id, std::string_view segment) const {
  static const std::vector<ProbeClick> probes = MakeProbeClicks();
  // This rule puts the factor on every click, so any charge shows it.
  const v1::BillingTerms& terms = index_.apps.Find(app_id, segment).under(v1::EQUAL_ROI);
  double accidental_share = 0;
  for (const ProbeClick& probe : probes) {
    if (ChargeClick(terms, kMillion, probe.dwell_ms).verdict != v1::ACCIDENTAL) break;
    accidental_share += probe.share;
  }
  v1::ClickEffect effect;
  effect.set_threshold_ms(terms.threshold_ms());
  effect.set_discount_factor(
      static_cast<double>(ChargeClick(terms, kMillion, std::nullopt).charge_micros) / kMillion);
  effect.set_accidental_share(accidental_share);
  return effect;
}

}  // namespace adrank
