// Replacing the model file that servers watch, and going back.
#pragma once

#include <filesystem>
#include <string>

#include "core/base/status.h"

namespace adrank {

struct PublishTarget {
  std::filesystem::path live;
  // Holds earlier models as 000001.model and so on, and the last one undone as rejected.model.
  std::filesystem::path archive;
  int keep = 20;
};

// Each returns what to tell the user. Only one runs at a time for one archive, and a crash at any
// point leaves a whole model in place.

// Refuses a model that raises an alarm against the live one, unless `force`.
absl::StatusOr<std::string> Publish(const std::filesystem::path& model, const PublishTarget& target,
                                    bool force);

// Puts back the model that was live before. Each further call goes one further back.
absl::StatusOr<std::string> Unpublish(const PublishTarget& target);

}  // namespace adrank
