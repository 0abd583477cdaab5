#include "server/reload/refresher.h"

#include <spdlog/spdlog.h>

#include <future>

#include "server/process/threads.h"
#include "server/reload/load_model.h"

namespace adrank {
namespace {

constexpr std::string_view kModel = "model";
constexpr std::string_view kPolicy = "policy";

}  // namespace

Refresher::Refresher(FileOptions options, std::vector<FileSource> other_sources,
                     size_t reader_count, SeriesNames& app_names, SeriesNames& policy_names)
    : options_(std::move(options)),
      app_names_(app_names),
      policy_names_(policy_names),
      cell_(std::make_unique<Serving>(), reader_count),
      sources_(std::move(other_sources)) {
  const auto watch = [&](std::string_view name, const std::string& path, FileSource::Load load) {
    if (!path.empty()) sources_.emplace_back(std::string(name), std::vector{path}, std::move(load));
  };
  watch(kModel, options_.model, [this](const FileContents& file, bool validate_only) {
    return LoadModel(file, validate_only, false);
  });
  watch("trial_model", options_.trial_model, [this](const FileContents& file, bool validate_only) {
    return LoadModel(file, validate_only, true);
  });
  watch(kPolicy, options_.policy, [this](const FileContents& file, bool validate_only) {
    return LoadPolicy(file, validate_only);
  });
}

absl::Status Refresher::Start() {
  if (options_.model.empty()) return Invalid("--model needs the path of a model file");
  ADRANK_ASSIGN_OR_RETURN(codec_, TokenCodec::FromKeyFile(options_.billing_key_file));
  for (FileSource& source : sources_) ADRANK_RETURN_IF_ERROR(source.Refresh(true));
  Publish();
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  return absl::OkStatus();
}

absl::StatusOr<std::string> Refresher::LoadModel(const FileContents& file, bool validate_only,
                                                 bool trial) {
  std::shared_ptr<const LoadedModel>& served = trial ? next_.trial_model : next_.model;
  // Loading the served model again must not cost the way back to its predecessor.
  if (served == nullptr || served->file_hash != file.hash) {
    SeriesNames no_series("", 0);
    ADRANK_ASSIGN_OR_RETURN(
        auto model, adrank::LoadModel(file, codec_, validate_only ? no_series : app_names_));
    found_change_ = true;
    if (validate_only) return model->index->version;
    served.swap(model);
    if (!trial) {
      next_.previous_model = std::move(model);
      next_.model_loaded_at = std::chrono::system_clock::now();
    }
  }
  if (!validate_only && !trial) next_.rolled_back = false;
  return served->index->version;
}

absl::StatusOr<std::string> Refresher::LoadPolicy(const FileContents& file, bool validate_only) {
  if (file.hash == policy_hash_) return next_.policies->version();
  ADRANK_ASSIGN_OR_RETURN(Policies policies, Policies::FromJson(file.texts.front()));
  if (policies.uses_trial_model() && options_.trial_model.empty()) {
    return Invalid("a policy uses TRIAL_MODEL, but the server was started without --trial-model");
  }
  found_change_ = true;
  if (validate_only) return policies.version();
  next_.policies = std::make_shared<Policies>(std::move(policies));
  policy_hash_ = file.hash;
  return next_.policies->version();
}

absl::Status Refresher::RefreshAll(bool force) {
  absl::Status first_error;
  for (FileSource& source : sources_) first_error.Update(source.Refresh(force));
  Publish();
  return first_error;
}

void Refresher::Publish() {
  next_.sources.clear();
  for (const FileSource& source : sources_) next_.sources.push_back(source.status());
  // Outlives the swap and the lock, so that an old model is freed here with neither held.
  State old = state();
  const bool changed = next_.model != old.model || next_.trial_model != old.trial_model ||
                       next_.policies != old.policies;
  if (changed) {
    auto serving = std::make_unique<Serving>();
    serving->model = next_.model;
    serving->trial_model = next_.trial_model;
    serving->snapshot = {next_.model->index, next_.policies,
                         next_.trial_model ? next_.trial_model->index : nullptr};
    for (const std::string& name : next_.policies->names()) {
      serving->policy_series.push_back(policy_names_.SlotOf(name));
    }
    cell_.Publish(std::move(serving));
  }
  {
    const std::lock_guard lock(mutex_);
    published_ = next_;
  }
  old = {};
  if (changed) ReturnFreedMemory();
}

Refresher::State Refresher::state() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

void Refresher::Run(const std::stop_token& stop) {
  MakeIdleThread("refresher");
  const std::chrono::duration<double> interval(options_.poll_seconds);
  while (true) {
    std::function<void()> job = [this] { RefreshAll(false).IgnoreError(); };
    {
      std::unique_lock lock(mutex_);
      if (wake_.wait_for(lock, stop, interval, [this] { return !jobs_.empty(); })) {
        job = std::move(jobs_.front());
        jobs_.pop_front();
      }
    }
    if (stop.stop_requested()) return;
    job();
  }
}

void Refresher::Post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  wake_.notify_one();
}

template <typename Job>
auto Refresher::Await(Job job) {
  auto task = std::make_shared<std::packaged_task<decltype(job())()>>(std::move(job));
  auto result = task->get_future();
  Post([task] { (*task)(); });
  return result.get();
}

void Refresher::RequestReload() {
  Post([this] { RefreshAll(true).IgnoreError(); });
}

absl::StatusOr<v1::ReloadModelResponse> Refresher::ValidateAll() {
  v1::ReloadModelResponse response;
  for (FileSource& source : sources_) {
    ADRANK_ASSIGN_OR_RETURN(const std::string version, source.Validate());
    if (source.status().name == kModel) response.set_model_version(version);
    if (source.status().name == kPolicy) response.set_policy_version(version);
  }
  response.set_changed(found_change_);
  return response;
}

absl::StatusOr<v1::ReloadModelResponse> Refresher::Reload(bool validate_only) {
  return Await([&]() -> absl::StatusOr<v1::ReloadModelResponse> {
    found_change_ = false;
    if (validate_only) return ValidateAll();
    ADRANK_RETURN_IF_ERROR(RefreshAll(true));
    v1::ReloadModelResponse response;
    response.set_model_version(next_.model->index->version);
    response.set_policy_version(next_.policies->version());
    response.set_changed(found_change_);
    return response;
  });
}

absl::StatusOr<v1::RollbackModelResponse> Refresher::Rollback() {
  return Await([&]() -> absl::StatusOr<v1::RollbackModelResponse> {
    // The rejected model is not kept as the previous one, so a retried rollback cannot restore it.
    if (next_.previous_model == nullptr) {
      return Invalid("there is no previous model to return to; serving {}",
                     next_.model->index->version);
    }
    next_.model = std::exchange(next_.previous_model, nullptr);
    next_.rolled_back = true;
    next_.model_loaded_at = std::chrono::system_clock::now();
    Publish();
    spdlog::warn("rolled back to model {}", next_.model->index->version);
    v1::RollbackModelResponse response;
    response.set_model_version(next_.model->index->version);
    return response;
  });
}

}  // namespace adrank
