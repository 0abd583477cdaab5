// What a new model changes, and whether that is more than a refit should.
#pragma once

#include "adrank/v1/model.pb.h"
#include "adrank/v1/results/rollout.pb.h"
#include "models/logs/warn.h"

namespace adrank {

// Its warnings are the reasons not to publish `new_model`, which docs/operations.md lists.
v1::ModelDiff DiffModels(const v1::Model& old_model, const v1::Model& new_model);

// Those of the reasons that need no old model: what no fit of real logs would give.
Warnings Implausibilities(const v1::Model& model);

}  // namespace adrank
