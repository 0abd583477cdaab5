#include "core/model/model_check.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

constexpr double kMaxLogOdds = 100;

absl::Status InRange(std::string_view field, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid("{} is {}; it must be from {} to {}", field, value, low, high);
}

absl::Status Required(std::string_view field, bool present, double value, double high) {
  return present ? InRange(field, value, 0, high) : Invalid("{} is missing", field);
}

absl::Status LogOdds(std::string_view field, double value) {
  return InRange(field, value, -kMaxLogOdds, kMaxLogOdds);
}

// Checks each item of a list in which `name_of` must be present and unique.
template <typename Items, typename NameOf, typename Check>
absl::Status CheckNamed(std::string_view list, std::string_view name_field, const Items& items,
                        NameOf name_of, Check check) {
  absl::flat_hash_set<std::string_view, StringHash> seen;
  seen.reserve(items.size());
  for (int i = 0; i < items.size(); ++i) {
    const std::string& name = std::invoke(name_of, items[i]);
    const absl::Status status = name.empty() ? Invalid("{} is missing", name_field)
                                : seen.insert(name).second
                                    ? check(items[i])
                                    : Invalid("{} appears twice", name_field);
    if (!status.ok()) return At(fmt::format("{}[{}] ({})", list, i, Quoted(name)), status);
  }
  return absl::OkStatus();
}

absl::Status CheckMixture(const v1::DwellMixture& mixture) {
  if (mixture.family() == v1::DWELL_FAMILY_UNSPECIFIED ||
      !v1::DwellFamily_IsValid(mixture.family())) {
    return Invalid("family must be LOG_NORMAL, GAMMA, WEIBULL or GENERALIZED_GAMMA");
  }
  ADRANK_RETURN_IF_ERROR(InRange("the number of components", mixture.components_size(), 2, 3));
  for (const auto& component : mixture.components()) {
    ADRANK_RETURN_IF_ERROR(InRange("weight", component.weight(), 1e-12, 1));
    ADRANK_RETURN_IF_ERROR(InRange("location", component.location(), -20, 20));
    ADRANK_RETURN_IF_ERROR(InRange("scale", component.scale(), 0.01, 100));
    ADRANK_RETURN_IF_ERROR(InRange("shape", component.shape(), -10, 10));
  }
  return absl::OkStatus();
}

// The fields that v1::App and v1::Segment share.
template <typename Unit>
absl::Status CheckThreshold(const Unit& unit) {
  ADRANK_RETURN_IF_ERROR(
      Required("threshold_ms", unit.has_threshold_ms(), unit.threshold_ms(), kMaxDwellMs));
  ADRANK_RETURN_IF_ERROR(InRange("dwell_resolution_ms", unit.dwell_resolution_ms(), 0, 1000));
  ADRANK_RETURN_IF_ERROR(InRange("long_click_ms", unit.long_click_ms(), 0, kMaxDwellMs));
  return unit.has_mixture() ? At("mixture", CheckMixture(unit.mixture())) : absl::OkStatus();
}

absl::Status CheckApp(const v1::App& app) {
  ADRANK_RETURN_IF_ERROR(CheckThreshold(app));
  ADRANK_RETURN_IF_ERROR(
      Required("discount_factor", app.has_discount_factor(), app.discount_factor(), 1));
  ADRANK_RETURN_IF_ERROR(InRange("unmeasured_share", app.statistics().unmeasured_share(), 0, 1));
  return CheckNamed("segments", "segment", app.segments(), &v1::Segment::segment,
                    CheckThreshold<v1::Segment>);
}

absl::Status CheckFeature(const v1::FeatureModel::Feature& feature) {
  const auto& edges = feature.bin_edges();
  if (!std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) ||
      !std::ranges::is_sorted(edges) || (!edges.empty() && !feature.binned())) {
    return Invalid("bin_edges must be finite and ascending, and need binned to be true");
  }
  ADRANK_RETURN_IF_ERROR(LogOdds("default_coefficient", feature.default_coefficient()));
  return CheckNamed("levels", "value", feature.levels(), &v1::FeatureModel::Level::value,
                    [](const auto& level) { return LogOdds("coefficient", level.coefficient()); });
}

using Features = google::protobuf::RepeatedPtrField<v1::FeatureModel::Feature>;

absl::Status CheckInteraction(const v1::FeatureModel::Interaction& pair, const Features& firsts,
                              const Features& seconds) {
  const auto width = [](const Features& features, int64_t feature) -> int64_t {
    return feature < features.size() ? features[static_cast<int>(feature)].levels_size() + 1 : 0;
  };
  const int64_t cells = width(firsts, pair.first_feature()) * width(seconds, pair.second_feature());
  if (cells == 0 || cells != pair.coefficients_size())
    return Invalid("an interaction must name two features, and have a value for each of its cells");
  for (const double coefficient : pair.coefficients())
    ADRANK_RETURN_IF_ERROR(LogOdds("an interaction's coefficient", coefficient));
  return absl::OkStatus();
}

absl::Status CheckContext(const v1::FeatureModel::Context& context, const Features& ad_features) {
  ADRANK_RETURN_IF_ERROR(LogOdds("intercept", context.intercept()));
  ADRANK_RETURN_IF_ERROR(CheckNamed("features", "name", context.features(),
                                    &v1::FeatureModel::Feature::name, CheckFeature));
  for (const auto& pair : context.user_pairs())
    ADRANK_RETURN_IF_ERROR(CheckInteraction(pair, context.features(), context.features()));
  for (const auto& pair : context.ad_pairs())
    ADRANK_RETURN_IF_ERROR(CheckInteraction(pair, context.features(), ad_features));
  const auto exists = [](int64_t level, const auto& feature) {
    return level <= feature.levels_size();
  };
  for (const auto& kind : context.ad_kinds()) {
    if (!std::ranges::equal(kind.levels(), ad_features, exists))
      return Invalid("each of ad_kinds must have one level of each ad feature");
  }
  return absl::OkStatus();
}

absl::Status CheckFeatureModel(const v1::FeatureModel& model) {
  ADRANK_RETURN_IF_ERROR(LogOdds("intercept", model.intercept()));
  ADRANK_RETURN_IF_ERROR(CheckNamed("features", "name", model.features(),
                                    &v1::FeatureModel::Feature::name, CheckFeature));
  const auto exists = [&](int64_t feature, int64_t level) {
    return feature < model.features_size() &&
           level < model.features(static_cast<int>(feature)).levels_size();
  };
  absl::flat_hash_set<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>> pairs;
  for (const auto& pair : model.pairs()) {
    if (pair.first_feature() >= pair.second_feature() ||
        !exists(pair.first_feature(), pair.first_level()) ||
        !exists(pair.second_feature(), pair.second_level()) ||
        !pairs
             .emplace(pair.first_feature(), pair.first_level(), pair.second_feature(),
                      pair.second_level())
             .second) {
      return Invalid("each of pairs must name, once, existing levels of two features in order");
    }
    ADRANK_RETURN_IF_ERROR(LogOdds("a pair's coefficient", pair.coefficient()));
  }
  ADRANK_RETURN_IF_ERROR(At("context", CheckContext(model.context(), model.features())));
  double total = model.user_offsets().empty() ? 1 : 0;
  for (const auto& users : model.user_offsets()) {
    ADRANK_RETURN_IF_ERROR(LogOdds("a user offset", users.offset()));
    ADRANK_RETURN_IF_ERROR(InRange("a user offset's weight", users.weight(), 0, 1));
    total += users.weight();
  }
  return InRange("the sum of the user offsets' weights", total, 0.999999, 1.000001);
}

}  // namespace

absl::Status CheckVersion(std::string_view version) {
  if (version.empty() || version.size() > kMaxVersionLength ||
      !std::ranges::all_of(version, [](char c) { return c >= ' ' && c <= '~'; })) {
    return Invalid("version is {}; it must be 1 to {} printable ASCII characters", Quoted(version),
                   kMaxVersionLength);
  }
  return absl::OkStatus();
}

absl::Status CheckModel(const v1::Model& model) {
  ADRANK_RETURN_IF_ERROR(CheckVersion(model.version()));
  ADRANK_RETURN_IF_ERROR(Required("default_threshold_ms", model.has_default_threshold_ms(),
                                  model.default_threshold_ms(), kMaxDwellMs));
  ADRANK_RETURN_IF_ERROR(
      Required("default_hide_rate", model.has_default_hide_rate(), model.default_hide_rate(), 1));
  ADRANK_RETURN_IF_ERROR(CheckNamed("apps", "app_id", model.apps(), &v1::App::app_id, CheckApp));
  ADRANK_RETURN_IF_ERROR(
      CheckNamed("ads", "ad_id", model.ads(), &v1::Ad::ad_id, [&](const v1::Ad& ad) {
        ADRANK_RETURN_IF_ERROR(
            InRange("kind", ad.kind(), 0, model.feature_model().context().ad_kinds_size()));
        return Required("hide_rate", ad.has_hide_rate(), ad.hide_rate(), 1);
      }));
  if (!model.pivot_app_id().empty() && std::ranges::find(model.apps(), model.pivot_app_id(),
                                                         &v1::App::app_id) == model.apps().end()) {
    return Invalid("pivot_app_id {} is not among apps", Quoted(model.pivot_app_id()));
  }
  if (!model.newest_data_date().empty() && !ParseIsoDate(model.newest_data_date())) {
    return Invalid("newest_data_date is {}; it must be YYYY-MM-DD",
                   Quoted(model.newest_data_date()));
  }
  return At("feature_model", CheckFeatureModel(model.feature_model()));
}

}  // namespace adrank
