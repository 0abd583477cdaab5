// Each ad's feature values, from the ad table or from the feedback log's own columns.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/hide/features.h"
#include "models/logs/log_reader.h"

namespace adrank {

// The values of some features in one row, as a key; see AppendLevel.
class FeatureColumns {
 public:
  // Adds the features to `schema` as required columns. They outlive this.
  FeatureColumns(std::span<const Feature> features, Schema& schema);

  // Appends to `key`. `numbers`, if given, gets each feature's number.
  void Read(Row& row, std::string& key, std::span<std::optional<double>> numbers = {}) const;

  const std::vector<int>& columns() const { return columns_; }

 private:
  std::span<const Feature> features_;
  std::vector<int> columns_;
};

class AdFeatures {
 public:
  struct Sighting {
    std::string ad_id;
    std::string values;
    std::string where;  // File and line.
  };

  explicit AdFeatures(std::vector<Feature> features) : features_(std::move(features)) {}

  const std::vector<Feature>& features() const { return features_; }
  const StringMap<Sighting>& ads() const { return ads_; }

  // Refuses an ad that was seen before with other values.
  absl::Status Add(const Sighting& sighting);

  absl::StatusOr<RowCounts> ReadTable(std::span<const std::string> paths,
                                      const LogOptions& options);

  // Chooses the bins, in which every ad counts the same. An ad that was never seen is "unknown".
  absl::StatusOr<std::vector<Factor>> MakeFactors(std::span<const std::string> ad_ids);

 private:
  std::vector<Feature> features_;
  StringMap<Sighting> ads_;
};

}  // namespace adrank
