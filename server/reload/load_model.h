// From the bytes of a model file to what the workers serve.
#pragma once

#include <memory>

#include "core/base/status.h"
#include "core/service/serving.h"
#include "server/reload/file_source.h"

namespace adrank {

// The apps with the most clicks are the first to get metric series of their own.
absl::StatusOr<std::shared_ptr<const LoadedModel>> LoadModel(const FileContents& file,
                                                             const TokenCodec& codec,
                                                             SeriesNames& app_names);

}  // namespace adrank
