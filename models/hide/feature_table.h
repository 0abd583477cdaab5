// The feature values of each ad or user, from a table of them or from the feedback log's columns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/hide/features.h"
#include "models/logs/log_reader.h"

namespace adrank {

class FeatureTable {
 public:
  struct Sighting {
    std::string id;
    std::string values;  // A key of the features' raw values; see AppendLevel.
    std::string where;   // File and line.
  };

  // `noun` is "ad" or "user". The features have no edges yet.
  FeatureTable(std::string noun, std::vector<Feature> features)
      : noun_(std::move(noun)), features_(std::move(features)) {}

  const std::vector<Feature>& features() const { return features_; }
  const StringMap<Sighting>& rows() const { return rows_; }

  // The values of an id, each of which is "unknown" if it was never seen.
  std::vector<std::string_view> ValuesOf(std::string_view id) const;

  // Refuses an id that was seen before with other values.
  absl::Status Add(const Sighting& sighting);

  // Adds the rows of a table with the column ad_id or user_id.
  absl::StatusOr<RowCounts> Read(std::span<const std::string> paths, const LogOptions& options);

 private:
  std::string noun_;
  std::vector<Feature> features_;
  StringMap<Sighting> rows_;
};

}  // namespace adrank
