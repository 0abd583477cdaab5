// What a model does, found by putting the same made-up clicks and ads through the server's own
// code.
#pragma once

#include <string_view>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "adrank/v1/results/rollout.pb.h"
#include "core/model/snapshot.h"

namespace adrank {

class ModelEffect {
 public:
  // `model` has passed CheckModel, and outlives this.
  explicit ModelEffect(const v1::Model& model);

  const v1::Model& model() const { return model_; }
  const IndexedModel& index() const { return index_; }
  const v1::ModelSummary& summary() const { return summary_; }

  bool Knows(std::string_view app_id) const {
    return index_.apps.Find(app_id, "").app_index != kUnknownApp;
  }

  // An unknown app or segment gets what it would get in Bill.
  v1::ClickEffect OnClicks(std::string_view app_id, std::string_view segment = "") const;

  // The hide rates of new ads with features drawn at random. Empty if the model scores none.
  const std::vector<double>& new_ad_rates() const { return new_ad_rates_; }

  // The rates of an ad with the model's mean rate, for users and apps drawn at random. Empty if the
  // model has no context.
  const std::vector<double>& rates_in_context() const { return rates_in_context_; }

  // The mean over the known ads or, without any, the rate of an unknown ad.
  double mean_hide_rate() const { return mean_hide_rate_; }

 private:
  const v1::Model& model_;
  IndexedModel index_;
  double mean_hide_rate_;
  std::vector<double> new_ad_rates_;
  std::vector<double> rates_in_context_;
  v1::ModelSummary summary_;
};

}  // namespace adrank
