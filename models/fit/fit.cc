#include "models/fit/fit.h"

#include "core/base/text.h"

namespace adrank {

absl::StatusOr<FittedModel> Fit(const FitOptions& options) {
  const FitContext& context = options.context;
  FittedModel fitted;
  ADRANK_RETURN_IF_ERROR(CheckHideHalf(options.hides));
  // The halves are fitted one after the other, so that only one log's counts are in memory.
  ADRANK_RETURN_IF_ERROR(FitClickHalf(options.clicks, context, fitted));
  ADRANK_RETURN_IF_ERROR(FitHideHalf(options.hides, context, fitted));
  ADRANK_RETURN_IF_ERROR(context.logs.columns.CheckAllFound());

  v1::Model& model = fitted.model;
  // New logs without dates leave the age unknown, rather than that of the previous model for ever.
  if (fitted.newest) {
    model.set_newest_data_date(
        std::max(FormatIsoDate(*fitted.newest), context.previous.newest_data_date()));
  }
  model.set_version(options.version);
  ADRANK_ASSIGN_OR_RETURN(fitted.file_bytes, EncodeModel(model, fitted.history));
  fitted.result.set_model_version(model.version());
  fitted.result.set_newest_data_date(model.newest_data_date());
  return fitted;
}

}  // namespace adrank
