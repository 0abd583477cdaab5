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
  const double rate = index.hide_rates.scorer().HideRate(std::vector<int>(), 0);
  if (!(rate >= 0 && rate <= 1)) std::abort();
  return 0;
}
