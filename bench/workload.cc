#include "bench/workload.h"

#include <fmt/core.h>

#include <array>

#include "core/model/app_table.h"

namespace adrank {
namespace {

uint64_t NumberOf(uint64_t ad) { return 1'000'000'007 + ad * 7919; }
std::string NameOf(uint64_t ad) { return fmt::format("ad-{:012x}", NumberOf(ad)); }

// Gives the last candidate a bid type at about the same eCPI, and all the other optional fields.
// Most candidates are in the upper of two tiers, so that the auction is no smaller for the tiers.
void MixLastCandidate(std::mt19937_64& random, v1::RankRequest& request) {
  constexpr double kConversion = 0.05;
  const int last = request.bids_micros_size() - 1;
  const auto type = static_cast<v1::BidType>(1 + random() % 3);
  const double scale = type == v1::CPM   ? 1000 * request.click_probabilities(last)
                       : type == v1::CPA ? 1 / kConversion
                                         : 1;
  const int64_t bid = std::llround(static_cast<double>(request.bids_micros(last)) * scale);
  request.set_bids_micros(last, bid);
  request.add_bid_types(type);
  request.add_conversion_probabilities(kConversion);
  request.add_candidate_floors_micros(random() % 4 == 0 ? bid / 2 : 0);
  request.add_first_price(random() % 4 == 0);
  request.add_priorities(random() % 5 == 0 ? 0 : 1);
  request.add_exclusion_groups(random() % 10);
  request.set_floor_cpm_micros(100'000);
}

constexpr int kLevels = 20;
constexpr std::array kCategoricalUserFeatures = {"age", "gender", "interest"};
constexpr std::array kBinnedUserFeatures = {"ad_clicks", "sessions"};

void AddContext(int apps, std::mt19937_64& random, v1::Model& model) {
  v1::FeatureModel::Context& context = *model.mutable_feature_model()->mutable_context();
  std::normal_distribution effect(0.0, 0.3);
  const auto add_feature = [&](const char* name, std::string_view prefix, int levels) {
    auto* feature = context.add_features();
    feature->set_name(name);
    for (int i = 0; i < levels; ++i) {
      auto& level = *feature->add_levels();
      level.set_value(fmt::format("{}{}", prefix, i));
      level.set_coefficient(effect(random));
    }
    return feature;
  };
  for (const char* name : kCategoricalUserFeatures) add_feature(name, "level", kLevels);
  for (const char* name : kBinnedUserFeatures) {
    auto& feature = *add_feature(name, "", kLevels);
    feature.set_binned(true);
    for (int edge = 1; edge < kLevels; ++edge) feature.add_bin_edges(edge * edge);
  }
  const int app_feature = context.features_size();
  add_feature("app_id", "app", apps);

  const auto fill = [&](v1::FeatureModel::Interaction& pair, int first, int second, int levels) {
    pair.set_first_feature(first);
    pair.set_second_feature(second);
    for (int i = 0; i < (kLevels + 1) * (levels + 1); ++i) pair.add_coefficients(effect(random));
  };
  for (int i = 0; i < app_feature; ++i) fill(*context.add_user_pairs(), i, app_feature, apps);
  for (int i = 0; i < 2; ++i) fill(*context.add_ad_pairs(), i, i, kLevels);
  for (int i = 0; i < kLevels * kLevels; ++i) {
    auto& kind = *context.add_ad_kinds();
    for (const int level : {i / kLevels, i % kLevels, kLevels}) kind.add_levels(level);
  }
  for (v1::Ad& ad : *model.mutable_ads()) ad.set_kind(1 + random() % context.ad_kinds_size());
}

void AddUser(std::mt19937_64& random, v1::RankRequest& request) {
  auto& user = *request.mutable_user_features();
  for (const char* name : kCategoricalUserFeatures)
    user[name] = fmt::format("level{}", random() % kLevels);
  for (const char* name : kBinnedUserFeatures) user[name] = std::to_string(random() % 400);
}

}  // namespace

v1::Model Workload::Model() const {
  std::mt19937_64 random(1);
  v1::Model model;
  model.set_version("0123456789ab");
  model.set_default_threshold_ms(2100);
  model.set_default_hide_rate(0.001);
  for (int i = 0; i < apps; ++i) {
    v1::App& app = *model.add_apps();
    app.set_app_id(fmt::format("app{}", i));
    app.set_threshold_ms(1500 + i % 1000);
    app.set_discount_factor(0.8);
    app.mutable_statistics()->set_measured_clicks(10'000);
    app.mutable_mixture()->set_family(v1::LOG_NORMAL);
    for (const double location : {0.6, 2.5, 4.5}) {
      auto& component = *app.mutable_mixture()->add_components();
      component.set_weight(1.0 / 3);
      component.set_location(location);
      component.set_scale(0.5);
    }
  }
  for (int i = 0; i < ads; ++i) {
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(string_ids ? NameOf(i) : std::to_string(NumberOf(i)));
    ad.set_hide_rate(std::lognormal_distribution(-7.0, 0.6)(random));
  }
  for (const char* name : {"category", "format", "brand"}) {
    auto& feature = *model.mutable_feature_model()->add_features();
    feature.set_name(name);
    for (int i = 0; i < kLevels; ++i) {
      auto& level = *feature.add_levels();
      level.set_value(fmt::format("level{}", i));
      level.set_coefficient(std::normal_distribution(-2.3, 0.3)(random));
    }
  }
  if (in_context) AddContext(apps, random, model);
  return model;
}

v1::RankRequest Workload::Rank(std::mt19937_64& random, const v1::RankRequest& settings) const {
  v1::RankRequest request = settings;
  request.set_request_id(fmt::format("{:016x}", random()));
  request.set_app_id(fmt::format("app{}", random() % apps));
  if (in_context) AddUser(random, request);
  for (int i = 0; i < size; ++i) {
    const uint64_t ad = random() % ads + (i < new_ads ? ads : 0);
    if (string_ids) {
      request.add_ad_ids(NameOf(ad));
    } else {
      request.add_numeric_ad_ids(NumberOf(ad));
    }
    request.add_bids_micros(
        equal_bids ? 500'000 : std::llround(std::lognormal_distribution(13.1, 0.3)(random)));
    request.add_click_probabilities(equal_bids ? 0.02
                                               : std::lognormal_distribution(-3.9, 0.4)(random));
    if (mixed_demand) MixLastCandidate(random, request);
    if (i >= new_ads) continue;
    v1::NewAd& described = *request.add_new_ads();
    described.set_index(i);
    for (const char* name : {"category", "format", "brand"})
      (*described.mutable_features())[name] = fmt::format("level{}", random() % kLevels);
  }
  return request;
}

v1::BillRequest Workload::Bill(std::mt19937_64& random) const {
  static const AppTable table(Workload{.ads = 0, .apps = apps}.Model(), TokenCodec());
  v1::BillRequest request;
  for (int i = 0; i < size; ++i) {
    v1::Click& click = *request.add_clicks();
    click.set_click_id(fmt::format("{:016x}", random()));
    click.set_app_id(fmt::format("app{}", random() % apps));
    click.set_cpc_micros(400'000);
    click.set_dwell_ms(std::llround(std::lognormal_distribution(9.0, 1.5)(random)));
    table.Token(table.Find(click.app_id(), ""), v1::DISCOUNT_ACCIDENTAL, click.app_id(),
                *click.mutable_billing_token());
  }
  return request;
}

}  // namespace adrank
