// The options of `adrank fit` that belong to the click half.
#pragma once

#include <string>

#include "cli/flags/command.h"
#include "models/dwell/click_terms.h"

namespace adrank {

class ClickFitFlags {
 public:
  // Adds them under headings of their own. The flag that names the logs is added apart.
  void AddTo(Command command);

  // An option of the vote implies the vote. Refuses options that make no sense together.
  absl::StatusOr<ClickFitOptions> Options() const;

 private:
  ClickFitOptions options_;
  bool estimator_given_ = false;
  std::string vote_option_;  // The last one that was given.
};

}  // namespace adrank
