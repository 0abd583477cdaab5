// The model loader and the policy reader. A model is also tried past its checksum, which a fuzzer
// would never get right.
#include "core/model/model_check.h"
#include "core/model/model_file.h"
#include "core/model/snapshot.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  Policies::FromJson(bytes).IgnoreError();
  v1::Model model;
  if (!DecodeModel(bytes, model).ok() && !(model.ParseFromString(bytes) && CheckModel(model).ok()))
    return 0;

  const IndexedModel index(model, TokenCodec());
  for (const v1::App& app : model.apps()) {
    const double probability =
        index.apps.Find(app.app_id(), "").Advise(1000).accidental_probability.value_or(0);
    if (!(probability >= 0 && probability <= 1)) std::abort();
  }
  const HideRates& rates = index.hide_rates;
  FeatureValues user;
  for (const auto& feature : model.feature_model().context().features())
    user[feature.name()] = feature.levels().empty() ? "" : feature.levels(0).value();
  const Impression impression = rates.contexts().Score("", user);
  const auto check = [](double rate) {
    if (!(rate >= 0 && rate <= 1)) std::abort();
  };
  const Levels levels = rates.scorer().LevelsOf({}).value();
  check(impression.RateOf(rates.scorer().HideRate(levels), levels));
  for (const v1::Ad& ad : model.ads()) check(impression.RateOf(*rates.Find(ad.ad_id())));
  return 0;
}
