// What a new model changes, and whether that is more than a refit should.
#pragma once

#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "cli/report/section.h"

namespace adrank {

struct ModelDiff {
  std::vector<Section> sections;
  std::vector<std::string> alarms;  // Reasons not to publish. docs/operations.md lists them.
};

ModelDiff DiffModels(const v1::Model& old_model, const v1::Model& new_model);

}  // namespace adrank
