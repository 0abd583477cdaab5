// Reads and loads a model file within the memory that there is, and out of the way of the workers.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "core/base/status.h"
#include "core/service/serving.h"
#include "server/process/background.h"
#include "server/reload/file_source.h"

namespace adrank {

// What would not fit in memory is refused as ResourceExhausted. One thread at a time may use it.
class ModelLoader {
 public:
  // Both outlive the loader.
  ModelLoader(const TokenCodec& codec, SeriesNames& app_names)
      : codec_(codec), app_names_(app_names) {}

  // From now on there are workers, and large files are handled in the background.
  void GiveWayToWorkers() { give_way_ = true; }

  // Reads the file without its history.
  absl::StatusOr<std::shared_ptr<const FileContents>> Read(const std::string& path);

  // `file` came from Read. Unless `validate_only`, the apps with the most clicks are the first to
  // get metric series of their own. A stop on `cancel` makes it return Cancelled.
  absl::StatusOr<std::shared_ptr<const LoadedModel>> Load(const FileContents& file,
                                                          bool validate_only,
                                                          const std::stop_token& cancel = {});

 private:
  template <typename Result, typename Work>
  absl::StatusOr<Result> Run(size_t file_bytes, Work work, const std::stop_token& cancel);

  const TokenCodec& codec_;
  SeriesNames& app_names_;
  bool give_way_ = false;
  Background background_;
};

}  // namespace adrank
