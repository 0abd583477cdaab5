#include "cli/fit_hide_flags.h"

namespace adrank {

void AddHideFitFlags(Command command, HideHalfOptions& options) {
  std::vector<std::pair<std::string, HideModel>> estimators;
  estimators.reserve(kHideModels.size());
  for (const HideModel model : kHideModels) estimators.emplace_back(NameOf(model), model);
  command.Group("Hide rates");
  command.Choice("--hide-model", options.fit.model, estimators, "The estimator");
  command
      .Add("--user-terms", options.fit.user_terms,
           "Fix the user terms instead of selecting them: a+b+a:b")
      .Shown("TERMS");
  command
      .Add("--ad-terms", options.fit.ad_terms,
           "The same for ad terms, and their interactions with users")
      .Shown("TERMS");
  command
      .Add("--keep-absent-fits", options.keep_absent_fits,
           "For how many fits in a row to keep an ad that is in neither the feedback log nor the "
           "ad table")
      .Range(0, 1e6)
      .Needs("--previous");
}

absl::Status CheckHideFitFlags(const HideHalfOptions& options) {
  const FeedbackInput& feedback = options.feedback;
  if (feedback.paths.empty() &&
      !(feedback.user_features + feedback.ad_features + feedback.ad_groups).empty())
    return Invalid("--user-features, --ad-features and --ad-groups need --feedback");
  if (!feedback.ad_groups.empty() && options.fit.model != HideModel::kJoint)
    return Invalid("--ad-groups needs --hide-model joint");
  return absl::OkStatus();
}

}  // namespace adrank
