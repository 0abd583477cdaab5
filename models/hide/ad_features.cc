#include "models/hide/ad_features.h"

#include <set>

#include "core/base/text.h"
#include "core/model/feature_scorer.h"
#include "models/hide/table_counter.h"

namespace adrank {

FeatureColumns::FeatureColumns(std::span<const Feature> features, Schema& schema)
    : features_(features) {
  for (const Feature& feature : features) columns_.push_back(schema.Require(feature.name));
}

void FeatureColumns::Read(Row& row, std::string& key,
                          std::span<std::optional<double>> numbers) const {
  std::string scratch;
  std::optional<double> unwanted;
  for (size_t i = 0; i < features_.size(); ++i) {
    AppendLevel(
        features_[i].Read(row, columns_[i], scratch, numbers.empty() ? unwanted : numbers[i]), key);
  }
}

absl::Status AdFeatures::Add(const Sighting& sighting) {
  const Sighting& first = ads_.try_emplace(sighting.ad_id, sighting).first->second;
  if (first.values == sighting.values) return absl::OkStatus();
  const std::vector<std::string_view> before = SplitLevels(first.values);
  const std::vector<std::string_view> now = SplitLevels(sighting.values);
  const size_t i = std::ranges::mismatch(before, now).in1 - before.begin();
  return Invalid(
      "{}: column {}: ad {} has {} here but {} at {}; keep one set of features for each ad",
      sighting.where, Printable(features_[i].name), Quoted(sighting.ad_id), Quoted(now[i]),
      Quoted(before[i]), first.where);
}

absl::StatusOr<RowCounts> AdFeatures::ReadTable(std::span<const std::string> paths,
                                                const LogOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(paths));
  Schema schema = {.what = "ad table"};
  const int ad_column = schema.Require("ad_id");
  const FeatureColumns columns(features_, schema);
  const auto parse = [&](Row& row) {
    Sighting sighting = {std::string(row.Id(ad_column)), "", row.Where()};
    columns.Read(row, sighting.values);
    return sighting;
  };
  return ReadLog(files, schema, options,
                 InOrder<Sighting>(parse, [&](std::span<Sighting> sightings) {
                   for (const Sighting& sighting : sightings) ADRANK_RETURN_IF_ERROR(Add(sighting));
                   return absl::OkStatus();
                 }));
}

absl::StatusOr<std::vector<Factor>> AdFeatures::MakeFactors(std::span<const std::string> ad_ids) {
  std::vector<std::vector<std::string_view>> values(features_.size(),
                                                    std::vector(ad_ids.size(), kUnknownLevel));
  for (size_t ad = 0; ad < ad_ids.size(); ++ad) {
    const Sighting* sighting = FindOrNull(ads_, ad_ids[ad]);
    if (sighting == nullptr) continue;
    const std::vector<std::string_view> levels = SplitLevels(sighting->values);
    for (size_t i = 0; i < levels.size(); ++i) values[i][ad] = levels[i];
  }
  std::vector<Factor> factors;
  const std::vector<double> equal_weights(ad_ids.size(), 1);
  for (size_t i = 0; i < features_.size(); ++i) {
    Feature& feature = features_[i];
    std::set<std::string> bins;
    if (feature.binned()) {
      std::map<double, double> weights;
      for (const std::string_view value : values[i]) {
        if (const std::optional<double> number = ParseNumber(value)) ++weights[*number];
      }
      feature.ChooseEdges(weights);
      for (std::string_view& value : values[i]) {
        if (const std::optional<double> number = ParseNumber(value))
          value = *bins.insert(feature.BinLevel(*number)).first;
      }
    } else if (std::set(values[i].begin(), values[i].end()).size() > kMaxLevels) {
      return TooManyLevels(feature);
    }
    factors.push_back(MakeFactor(feature, Side::kItem, values[i], equal_weights));
  }
  return factors;
}

}  // namespace adrank
