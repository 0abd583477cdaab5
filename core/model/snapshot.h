// Everything that one request is answered from.
#pragma once

#include <memory>
#include <string>

#include "adrank/v1/model.pb.h"
#include "core/model/app_table.h"
#include "core/model/hide_rates.h"
#include "core/model/policy.h"

namespace adrank {

// A model in the form that requests read. It keeps no reference to the message that it came from.
struct IndexedModel {
  // `model` has passed CheckModel. `columns` are the ads that DecodeServedModel left out of it.
  IndexedModel(const v1::Model& model, const TokenCodec& codec, const AdColumns& columns = {})
      : version(model.version()), apps(model, codec), hide_rates(model, columns) {}

  std::string version;
  AppTable apps;
  HideRates hide_rates;
};

// Immutable once published. Its parts are shared between snapshots, so that a new policy does not
// rebuild the model; requests never touch the reference counts.
struct Snapshot {
  const IndexedModel& ModelFor(const Settings& settings) const {
    return settings.model == v1::TRIAL_MODEL ? *trial_model : *model;
  }

  std::shared_ptr<const IndexedModel> model;
  std::shared_ptr<const Policies> policies = std::make_shared<Policies>();
  // Present whenever the policies use it.
  std::shared_ptr<const IndexedModel> trial_model = nullptr;
};

}  // namespace adrank
