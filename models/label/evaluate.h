// Whether cleaning a log of accidental clicks gives a better click model.
#pragma once

#include <string>
#include <vector>

#include "models/label/impression_log.h"

namespace adrank {

// On held-out rows.
struct LabelScore {
  std::string labels;            // "raw", "dropped" or "soft".
  double log_loss = 0;           // Against all clicks, which are what is paid for.
  double intended_log_loss = 0;  // Against the clicks that are not accidental.
  double calibration = 0;        // Predicted over observed clicks.
  double ad_ranking = 0;         // Spearman's, of the ads' effects with their intended clicks.
};

struct LabelEvaluation {
  RowCounts rows;
  std::vector<LabelScore> scores;
};

// Trains the same logistic model, of the context and an effect per ad, on each labelling.
absl::StatusOr<LabelEvaluation> EvaluateLabels(const AppTable& apps, const LabelInput& input);

}  // namespace adrank
