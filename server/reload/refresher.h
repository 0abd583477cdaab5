// Keeps the workers' snapshot, and the certificates, in step with the files.
#pragma once

#include <chrono>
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
#include "server/reload/model_lineage.h"
#include "server/reload/model_loader.h"
#include "server/reload/source_thread.h"
#include "server/reload/state_folder.h"

namespace adrank {

// Each file stands alone, on a thread of its own: a bad policy or a hung mount does not hold up a
// good model. The public methods are thread-safe.
//
// Invariants:
//  1. Whatever changes what is served holds `swap_mutex_`.
//  2. No thread touches a file, loads a model or has a low priority while it holds that mutex, so
//     a rollback never waits for more than the calls in flight.
//  3. A model that a swap drops is freed after the mutex is released, and never by a worker.
class Refresher {
 public:
  struct State {
    std::shared_ptr<const LoadedModel> model;
    std::shared_ptr<const LoadedModel> previous_model;
    std::shared_ptr<const LoadedModel> trial_model;
    std::shared_ptr<const Policies> policies = std::make_shared<Policies>();
    std::optional<uint64_t> policy_hash;
    bool rolled_back = false;   // The model in the file is one that a rollback keeps out.
    bool from_archive = false;  // The file could not be used at the start, and still cannot.
    std::chrono::system_clock::time_point model_loaded_at;
    std::vector<std::string> unknown_policy_apps;  // Sorted.
  };

  // Says whether the caller has stopped waiting for the answer.
  using Expired = std::function<bool()>;

  // `other_sources` are refreshed along with the model and the policy.
  Refresher(FileOptions options, std::vector<FileSource> other_sources, size_t reader_count,
            SeriesNames& app_names, SeriesNames& policy_names);

  // Loads everything, or says why not, and then starts to watch. If the model file cannot be used,
  // the last good model in the state folder, or else in the archive, stands in.
  absl::Status Start();

  ServingCell& cell() { return cell_; }
  State state() const;
  std::vector<SourceStatus> SourceStatuses() const;
  // The names of the sources whose present look at their files has taken too long.
  std::vector<std::string> StalledSources() const;
  bool state_saved() const { return state_folder_.saved(); }
  double poll_seconds() const { return options_.poll_seconds; }

  // admin_service.proto describes these. Once `expired`, they return DeadlineExceeded.
  absl::StatusOr<v1::ReloadModelResponse> Reload(const v1::ReloadModelRequest& request,
                                                 const Expired& expired);
  absl::StatusOr<v1::RollbackModelResponse> Rollback(const std::string& version,
                                                     const Expired& expired);

  // A reload that is not waited for.
  void RequestReload();

 private:
  // Holds `swap_mutex_`, and at its end publishes what was changed under it.
  class Swap;

  absl::StatusOr<std::shared_ptr<const FileContents>> ReadModelFile();
  absl::StatusOr<std::string> LoadModel(const FileContents& file, bool validate_only);
  absl::StatusOr<std::string> SwapInModel(const FileContents& file, bool validate_only);
  absl::Status KeepOut(uint64_t hash, std::span<const ArchivedModel> archive);
  absl::Status StartOnEarlierModel(const absl::Status& file_error);
  absl::StatusOr<v1::RollbackModelResponse> SwapBack(const std::string& version,
                                                     const Expired& expired);
  void SaveRejections();
  absl::StatusOr<std::string> LoadTrialModel(const FileContents& file, bool validate_only);
  absl::StatusOr<std::string> LoadPolicy(const FileContents& file, bool validate_only);
  void Publish(const State& old);
  void ReportStalls(const std::stop_token& stop) const;

  const FileOptions options_;
  SeriesNames& policy_names_;
  ServingCell cell_;
  TokenCodec codec_;
  // Each loader belongs to the thread of its file.
  ModelLoader model_loader_;
  ModelLoader trial_loader_;
  StateFolder state_folder_;

  std::mutex swap_mutex_;
  ModelLineage lineage_;
  State next_;
  // Of the last read of the model file, and the load after it. A rollback stops it.
  std::stop_source model_load_;
  bool loading_ = false;

  mutable std::mutex state_mutex_;
  State published_;

  std::deque<SourceThread> sources_;
  std::jthread stall_reporter_;
};

}  // namespace adrank
