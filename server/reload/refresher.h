// Keeps the workers' snapshot, and the certificates, in step with the files.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "adrank/v1/admin_service.pb.h"
#include "core/base/status.h"
#include "core/service/serving.h"
#include "server/process/options.h"
#include "server/reload/file_source.h"

namespace adrank {

// All loading, swapping and freeing happens on one background thread, in order. Each file stands
// alone: a bad policy does not hold up a good model. The public methods are thread-safe.
class Refresher {
 public:
  struct State {
    std::shared_ptr<const LoadedModel> model;
    std::shared_ptr<const LoadedModel> previous_model;
    std::shared_ptr<const LoadedModel> trial_model;
    std::shared_ptr<const Policies> policies = std::make_shared<Policies>();
    bool rolled_back = false;
    std::chrono::system_clock::time_point model_loaded_at;
    std::vector<SourceStatus> sources;
  };

  // `other_sources` are refreshed along with the model and the policy.
  Refresher(FileOptions options, std::vector<FileSource> other_sources, size_t reader_count,
            SeriesNames& app_names, SeriesNames& policy_names);

  // Loads everything, or says why not, and then starts to watch.
  absl::Status Start();

  ServingCell& cell() { return cell_; }
  State state() const;

  // These wait for the background thread.
  absl::StatusOr<v1::ReloadModelResponse> Reload(bool validate_only);
  absl::StatusOr<v1::RollbackModelResponse> Rollback();

  // Does not wait. Like any reload that an operator asks for, it ends a rollback.
  void RequestReload();

 private:
  absl::StatusOr<std::string> LoadModel(const FileContents& file, bool validate_only, bool trial);
  absl::StatusOr<std::string> LoadPolicy(const FileContents& file, bool validate_only);
  absl::Status RefreshAll(bool force);
  absl::StatusOr<v1::ReloadModelResponse> ValidateAll();
  void Publish();
  void Run(const std::stop_token& stop);
  void Post(std::function<void()> job);
  template <typename Job>
  auto Await(Job job);

  const FileOptions options_;
  SeriesNames& app_names_;
  SeriesNames& policy_names_;
  ServingCell cell_;

  // The background thread's own.
  TokenCodec codec_;
  std::vector<FileSource> sources_;
  State next_;
  std::optional<uint64_t> policy_hash_;  // Of the file behind next_.policies.
  bool found_change_ = false;  // Whether a load has met a model or policy that was not served.

  mutable std::mutex mutex_;
  State published_;
  std::deque<std::function<void()>> jobs_;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace adrank
