// Snapshots for tests, from the JSON forms of a model and a policy.
#pragma once

#include "core/model/model_check.h"
#include "core/model/snapshot.h"
#include "tests/support/testing.h"

namespace adrank {

inline constexpr std::string_view kSmallModel = R"({
  "version": "v1", "default_threshold_ms": 2100, "default_hide_rate": 0.001, "pivot_app_id": "mail",
  "apps": [{"app_id": "news", "threshold_ms": 1800, "discount_factor": 0.79,
            "segments": [{"segment": "tablet", "threshold_ms": 3000}]},
           {"app_id": "mail", "threshold_ms": 1500, "discount_factor": 1},
           {"app_id": "tiny", "threshold_ms": 2100, "discount_factor": 1, "statistics": {"measured_clicks": 39}},
           {"app_id": "good", "threshold_ms": 2100, "discount_factor": 1},
           {"app_id": "coarse", "threshold_ms": 1400, "discount_factor": 0.5, "dwell_resolution_ms": 1000}],
  "ads": [{"ad_id": "loud", "hide_rate": 0.004}, {"ad_id": "calm", "hide_rate": 0.0004},
          {"ad_id": "42", "hide_rate": 0.002}, {"ad_id": "007", "hide_rate": 0.003}],
  "feature_model": {"intercept": -7,
    "features": [{"name": "format", "levels": [{"value": "video", "coefficient": 1}, {"value": "unknown", "coefficient": 0.25}]},
                 {"name": "spam", "binned": true, "bin_edges": [0.5], "levels": [{"value": "0", "coefficient": -0.5}, {"value": "1", "coefficient": 0.5}]}],
    "pairs": [{"first_feature": 0, "first_level": 0, "second_feature": 1, "second_level": 1, "coefficient": 0.125}],
    "user_offsets": [{"offset": -1, "weight": 0.75}, {"offset": 1, "weight": 0.25}]}})";

inline Snapshot MakeSnapshot(const v1::Model& model, std::string_view policy = "{}",
                             const TokenCodec& codec = {}) {
  EXPECT_EQ(Outcome(CheckModel(model)), "OK");
  return {std::make_shared<IndexedModel>(model, codec),
          std::make_shared<Policies>(ValueOf(Policies::FromJson(policy)))};
}

inline Snapshot SmallSnapshot(std::string_view policy = "{}", const TokenCodec& codec = {}) {
  return MakeSnapshot(FromJson<v1::Model>(kSmallModel), policy, codec);
}

}  // namespace adrank
