// From the bytes of a model file to what the workers serve.
#pragma once

#include <memory>
#include <stop_token>

#include "core/base/status.h"
#include "core/service/serving.h"
#include "server/reload/file_source.h"

namespace adrank {

// The apps with the most clicks are the first to get metric series of their own. A model that
// would not fit in memory is ResourceExhausted. After a stop it may return Cancelled.
absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadModel(const FileContents& file,
                                                             const TokenCodec& codec,
                                                             SeriesNames& app_names,
                                                             const std::stop_token& stop);

}  // namespace adrank
