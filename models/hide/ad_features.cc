#include "models/hide/ad_features.h"

#include <absl/container/flat_hash_set.h>

#include <set>

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {
namespace {

Grouping MakeGrouping(const Feature& feature, std::span<const std::string_view> values) {
  std::vector<std::string_view> names(values.begin(), values.end());
  std::erase(names, kUnknownLevel);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  Grouping grouping = {feature.name, {names.begin(), names.end()}};
  for (const std::string_view value : values) {
    grouping.group_of.push_back(value == kUnknownLevel
                                    ? Grouping::kNoGroup
                                    : std::ranges::lower_bound(names, value) - names.begin());
  }
  return grouping;
}

absl::StatusOr<Factor> MakeAdFactor(Feature& feature, std::vector<std::string_view>& values) {
  std::set<std::string> bins;
  if (feature.binned()) {
    if (!feature.edges) {
      std::map<double, double> weights;
      for (const std::string_view value : values) {
        if (const std::optional<double> number = ParseNumber(value)) ++weights[*number];
      }
      feature.ChooseEdges(weights);
    }
    for (std::string_view& value : values) {
      const std::optional<double> number = ParseNumber(value);
      value =
          number ? std::string_view(*bins.insert(feature.BinLevel(*number)).first) : kUnknownLevel;
    }
  } else if (absl::flat_hash_set<std::string_view, StringHash>(values.begin(), values.end())
                 .size() > kMaxLevels) {
    return TooManyLevels(feature);
  }
  return MakeFactor(feature, Side::kItem, values, std::vector<double>(values.size(), 1));
}

}  // namespace

absl::Status AddAdFeatures(std::vector<Feature> columns, Feedback& feedback) {
  std::vector<std::vector<std::string_view>> values(columns.size());
  for (const Feedback::Ad& ad : feedback.ads) {
    const std::vector<std::string_view> levels = SplitLevels(ad.values);
    for (size_t i = 0; i < levels.size(); ++i) values[i].push_back(levels[i]);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    feedback.ad_columns.push_back(columns[i].name);
    if (columns[i].kind == Feature::Kind::kGroup) {
      feedback.groupings.push_back(MakeGrouping(columns[i], values[i]));
      continue;
    }
    ADRANK_ASSIGN_OR_RETURN(feedback.table.factors.emplace_back(),
                            MakeAdFactor(columns[i], values[i]));
    feedback.features.push_back(std::move(columns[i]));
  }
  return absl::OkStatus();
}

}  // namespace adrank
