// What the refresher publishes to the workers: a snapshot, and where to count what it decides.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/snapshot_cell.h"
#include "core/model/snapshot.h"
#include "core/service/series_names.h"

namespace adrank {

// One model file, ready to serve.
struct LoadedModel {
  // What the fit saw in an app that has a series of its own, for the drift alerts.
  struct FittedShares {
    std::string app_id;
    double accidental;
    double unmeasured;
  };

  std::shared_ptr<const IndexedModel> index;
  std::vector<uint16_t> app_series;  // By position in the model.
  std::vector<FittedShares> fitted_shares;
  std::map<v1::CannotTellCause, int> apps_by_cannot_tell;
  std::string newest_data_date;
  uint64_t file_hash = 0;
};

struct Serving {
  uint16_t AppSeries(v1::ModelArm arm, int app_index) const {
    if (app_index == kUnknownApp) return SeriesNames::kUnnamed;
    return (arm == v1::TRIAL_MODEL ? trial_model : model)->app_series[app_index];
  }
  uint16_t PolicySeries(int policy_index) const {
    return policy_index == kNoNamedPolicy ? SeriesNames::kUnnamed : policy_series[policy_index];
  }

  Snapshot snapshot;
  std::shared_ptr<const LoadedModel> model;
  std::shared_ptr<const LoadedModel> trial_model;
  std::vector<uint16_t> policy_series;
};

using ServingCell = SnapshotCell<Serving>;

}  // namespace adrank
