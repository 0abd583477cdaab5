#include "server/reload/refresher.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <condition_variable>

#include "core/base/text.h"
#include "server/process/limits.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

constexpr std::string_view kModel = "model";
constexpr std::string_view kTrialModel = "trial_model";
constexpr std::string_view kPolicy = "policy";

// Several times what a model of millions of ads takes on an idle machine.
constexpr std::chrono::seconds kStalledAfter(5);

std::vector<std::string> UnknownApps(const Policies& policies, const AppTable& apps) {
  std::vector<std::string> unknown = policies.app_ids();
  std::erase_if(unknown,
                [&](const std::string& id) { return apps.Find(id, "").app_index != kUnknownApp; });
  return unknown;
}

// Under critical pricing a winner pays what its rival forces it to, which may be next to nothing.
bool LacksFloor(const Policies& policies) {
  const AuctionSettings auction = policies.Resolve("", "")->auction;
  return auction.pricing == v1::CRITICAL_PRICE && auction.floor_micros == 0 &&
         auction.floor_cpm_micros == 0;
}

void WarnOfNoFloor() {
  spdlog::warn(
      "no floor is set, so against a weak rival a click can sell for 2 micros; set floor_micros "
      "or floor_cpm_micros in the policy, or in each request");
}

// The hash of the file behind what is served from a source. Certificates have none.
std::optional<uint64_t> ServedHash(const Refresher::State& state, std::string_view source) {
  if (source == kModel) return state.model->file_hash;
  if (source == kTrialModel) return state.trial_model->file_hash;
  return source == kPolicy ? state.policy_hash : std::nullopt;
}

// A folder that cannot be listed must not stop a model from loading.
std::vector<ArchivedModel> ModelsIn(const std::filesystem::path& folder) {
  absl::StatusOr<std::vector<ArchivedModel>> models = ListArchive(folder);
  if (!models.ok()) spdlog::warn("{}", MessageOf(models.status()));
  return std::move(models).value_or(std::vector<ArchivedModel>());
}

}  // namespace

class Refresher::Swap {
 public:
  explicit Swap(Refresher& refresher)
      : refresher_(refresher), lock_(refresher.swap_mutex_), old_(refresher.next_) {}
  Swap(const Swap&) = delete;
  Swap& operator=(const Swap&) = delete;

  ~Swap() {
    refresher_.Publish(old_);
    lock_.unlock();
  }

 private:
  Refresher& refresher_;
  std::unique_lock<std::mutex> lock_;
  const State old_;  // Keeps the models that the swap drops until the mutex is free.
};

Refresher::Refresher(FileOptions options, std::vector<FileSource> other_sources,
                     size_t reader_count, SeriesNames& app_names, SeriesNames& policy_names)
    : options_(std::move(options)),
      policy_names_(policy_names),
      cell_(std::make_unique<Serving>(), reader_count),
      model_loader_(codec_, app_names),
      trial_loader_(codec_, app_names),
      state_folder_(options_.state_folder, options_.model) {
  for (FileSource& source : other_sources) sources_.emplace_back(std::move(source));
  const auto watch = [&](std::string_view name, const std::string& path, auto load,
                         FileSource::Read read) {
    if (path.empty()) return;
    sources_.emplace_back(
        FileSource(std::string(name), {path}, std::bind_front(load, this), std::move(read)));
  };
  watch(kModel, options_.model, &Refresher::LoadModel, [this] { return ReadModelFile(); });
  watch(kTrialModel, options_.trial_model, &Refresher::LoadTrialModel,
        [this] { return trial_loader_.Read(options_.trial_model); });
  watch(kPolicy, options_.policy, &Refresher::LoadPolicy, nullptr);
}

absl::Status Refresher::Start() {
  if (options_.model.empty()) return Invalid("--model needs the path of a model file");
  ADRANK_ASSIGN_OR_RETURN(codec_, TokenCodec::FromKeyFile(options_.billing_key_file));
  stall_reporter_ = std::jthread([this](const std::stop_token& stop) { ReportStalls(stop); });
  for (const ArchivedModel& saved : ModelsIn(state_folder_.path())) {
    if (saved.rejected && saved.hash) lineage_.Reject(*saved.hash);
  }
  for (SourceThread& source : sources_) {
    const absl::Status status = source.LoadFirst();
    ADRANK_RETURN_IF_ERROR(!status.ok() && source.name() == kModel ? StartOnEarlierModel(status)
                                                                   : status);
  }
  if (LacksFloor(*state().policies)) WarnOfNoFloor();
  model_loader_.GiveWayToWorkers();
  trial_loader_.GiveWayToWorkers();
  for (SourceThread& source : sources_) {
    source.Start(std::chrono::duration<double>(options_.poll_seconds));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const FileContents>> Refresher::ReadModelFile() {
  {
    const std::lock_guard lock(swap_mutex_);
    model_load_ = std::stop_source();
  }
  return model_loader_.Read(options_.model);
}

absl::StatusOr<std::string> Refresher::LoadModel(const FileContents& file, bool validate_only) {
  // Without a model the server is still starting, and no other thread uses the lineage.
  if (state().model == nullptr && lineage_.Rejects(file.hash)) {
    ADRANK_RETURN_IF_ERROR(StartOnEarlierModel(Invalid(
        "`adrank call rollback` rejected this model; put another in its place, or delete {}",
        state_folder_.path().string())));
  }
  absl::StatusOr<std::string> version = SwapInModel(file, validate_only);
  if (validate_only) return version;
  SaveRejections();
  if (version.ok()) {
    // After a rollback in this moment, the model to go back to is the one being served.
    const State now = state();
    const auto& other = now.model->file_hash == file.hash ? now.previous_model : now.model;
    state_folder_.SaveModel(file, *version, other ? std::optional(other->file_hash) : std::nullopt);
  }
  return version;
}

absl::StatusOr<std::string> Refresher::SwapInModel(const FileContents& file, bool validate_only) {
  const std::vector<ArchivedModel> archive = ModelsIn(ArchiveOf(options_.model));
  if (IsRejected(archive, file.hash)) {
    return Invalid("this model was rolled back; publish another, or this one with --force");
  }
  std::unique_lock lock(swap_mutex_);
  absl::StatusOr<ModelLineage::Model> model = lineage_.InMemory(file.hash);
  const std::stop_token cancel = validate_only ? std::stop_token() : model_load_.get_token();
  const bool rejected = !validate_only && lineage_.Rejects(file.hash);
  const bool load = *model == nullptr && !rejected;
  loading_ = load && !validate_only;
  lock.unlock();
  if (load) model = model_loader_.Load(file, validate_only, cancel);

  const Swap swap(*this);
  loading_ = false;
  if ((rejected || cancel.stop_requested()) && file.hash != lineage_.current()->file_hash) {
    return KeepOut(file.hash, archive);
  }
  ADRANK_RETURN_IF_ERROR(model.status());
  if (!validate_only) {
    lineage_.Serve(*model, archive);
    next_.rolled_back = next_.from_archive = false;
  }
  return (*model)->index->version;
}

absl::Status Refresher::KeepOut(uint64_t hash, std::span<const ArchivedModel> archive) {
  lineage_.Reject(hash);
  // `publish --rollback` has left the served model for one that this process had already left.
  if (IsRejected(archive, lineage_.current()->file_hash) && lineage_.previous()) {
    lineage_.RollBack();
  }
  next_.rolled_back = true;
  next_.from_archive = false;
  return absl::CancelledError(
      fmt::format("a rollback keeps this model out, so {} is served; `adrank call reload "
                  "--end-rollback` lets it in",
                  lineage_.current()->index->version));
}

// The server's own copies come first, so that a restart does not change what it serves.
absl::Status Refresher::StartOnEarlierModel(const absl::Status& file_error) {
  const std::vector<ArchivedModel> archive = ModelsIn(ArchiveOf(options_.model));
  for (const std::filesystem::path& folder : {state_folder_.path(), ArchiveOf(options_.model)}) {
    for (const ArchivedModel& entry : ModelsIn(folder)) {
      if (entry.rejected) continue;
      const std::string path = folder / entry.FileName();
      const auto file = model_loader_.Read(path);
      if (!file.ok() || IsRejected(archive, (*file)->hash) || lineage_.Rejects((*file)->hash))
        continue;
      const auto model = model_loader_.Load(**file, false);
      if (!model.ok()) continue;
      const Swap swap(*this);
      lineage_.Serve(*model, archive);
      next_.from_archive = true;
      spdlog::error("starting on model {} from {}, because of this: {}", (*model)->index->version,
                    path, MessageOf(file_error));
      return absl::OkStatus();
    }
  }
  return file_error;
}

void Refresher::SaveRejections() {
  state_folder_.SaveRejections([this] {
    const std::lock_guard lock(swap_mutex_);
    return lineage_.rejected();
  });
}

absl::StatusOr<std::string> Refresher::LoadTrialModel(const FileContents& file,
                                                      bool validate_only) {
  std::shared_ptr<const LoadedModel> model = state().trial_model;
  if (model == nullptr || model->file_hash != file.hash) {
    ADRANK_ASSIGN_OR_RETURN(model, trial_loader_.Load(file, validate_only));
  }
  if (!validate_only) {
    const Swap swap(*this);
    next_.trial_model = model;
  }
  return model->index->version;
}

absl::StatusOr<std::string> Refresher::LoadPolicy(const FileContents& file, bool validate_only) {
  // The worst case is a long list of apps with nothing set, which was measured at 54.
  constexpr size_t kParsedBytesPerByte = 100;
  ADRANK_ASSIGN_OR_RETURN(const MemoryClaim claim,
                          ClaimMemory(kParsedBytesPerByte * file.texts.front().size()));
  ADRANK_ASSIGN_OR_RETURN(Policies policies, Policies::FromJson(file.texts.front()));
  if (policies.uses_trial_model() && options_.trial_model.empty()) {
    return Invalid("a policy uses TRIAL_MODEL, but the server was started without --trial-model");
  }
  std::string version = policies.version();
  if (!validate_only) {
    const Swap swap(*this);
    if (LacksFloor(policies) && !LacksFloor(*next_.policies)) WarnOfNoFloor();
    next_.policies = std::make_shared<Policies>(std::move(policies));
    next_.policy_hash = file.hash;
  }
  return version;
}

void Refresher::Publish(const State& old) {
  next_.model = lineage_.current();
  next_.previous_model = lineage_.previous();
  if (next_.model != old.model) next_.model_loaded_at = std::chrono::system_clock::now();
  if (next_.model != old.model || next_.trial_model != old.trial_model ||
      next_.policies != old.policies) {
    auto serving = std::make_unique<Serving>();
    serving->model = next_.model;
    serving->trial_model = next_.trial_model;
    serving->snapshot = {next_.model->index, next_.policies,
                         next_.trial_model ? next_.trial_model->index : nullptr};
    for (const std::string& name : next_.policies->names()) {
      serving->policy_series.push_back(policy_names_.SlotOf(name));
    }
    cell_.Publish(std::move(serving));
    next_.unknown_policy_apps = UnknownApps(*next_.policies, next_.model->index->apps);
  }
  if (const auto& apps = next_.unknown_policy_apps;
      !apps.empty() && apps != old.unknown_policy_apps) {
    spdlog::warn("apps in the policy that the model lacks: {}, such as {}", apps.size(),
                 Quoted(apps.front()));
  }
  const std::lock_guard lock(state_mutex_);
  published_ = next_;
}

Refresher::State Refresher::state() const {
  const std::lock_guard lock(state_mutex_);
  return published_;
}

std::vector<SourceStatus> Refresher::SourceStatuses() const {
  std::vector<SourceStatus> statuses;
  statuses.reserve(sources_.size());
  for (const SourceThread& source : sources_) statuses.push_back(source.status());
  return statuses;
}

std::vector<std::string> Refresher::StalledSources() const {
  std::vector<std::string> names;
  for (const SourceThread& source : sources_) {
    if (source.BusyFor() > kStalledAfter) names.push_back(source.name());
  }
  return names;
}

void Refresher::ReportStalls(const std::stop_token& stop) const {
  NameThread("stall-reporter");
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any sleep;
  std::vector<std::string> reported;
  while (
      !sleep.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    const std::vector<std::string> stalled = StalledSources();
    for (const std::string& name : stalled) {
      if (std::ranges::count(reported, name) > 0) continue;
      spdlog::warn("still reading the {} file after {} s: a hung mount, or saturated CPUs", name,
                   kStalledAfter.count());
    }
    reported = stalled;
  }
}

void Refresher::RequestReload() {
  for (SourceThread& source : sources_) source.Request(false);
}

absl::StatusOr<v1::ReloadModelResponse> Refresher::Reload(const v1::ReloadModelRequest& request,
                                                          const Expired& expired) {
  if (request.end_rollback() && !request.validate_only()) {
    std::unique_lock lock(swap_mutex_);
    lineage_.ForgetRejections();
    lock.unlock();
    SaveRejections();
  }
  // Only hashes are kept over the wait, because a State would keep its models in memory.
  struct Asked {
    const SourceThread& source;
    std::optional<uint64_t> served_hash;
    SourceThread::Answer answer;
  };
  std::vector<Asked> asked;
  asked.reserve(sources_.size());
  for (SourceThread& source : sources_) {
    asked.push_back(
        {source, ServedHash(state(), source.name()), source.Request(request.validate_only())});
  }
  for (const Asked& one : asked) {
    while (one.answer.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      if (expired()) return absl::DeadlineExceededError("still reading " + one.source.path());
    }
  }

  const State now = state();
  v1::ReloadModelResponse response;
  response.set_model_version(now.model->index->version);
  response.set_policy_version(now.policies->version());
  response.set_rolled_back(now.rolled_back);
  for (const auto& [source, served_hash, answer] : asked) {
    ADRANK_ASSIGN_OR_RETURN(const Found found, answer.get());
    const auto hash = request.validate_only() ? found.hash : ServedHash(now, source.name());
    if (served_hash && hash != served_hash) response.set_changed(true);
    if (!request.validate_only()) continue;
    if (source.name() == kModel) response.set_model_version(found.words);
    if (source.name() == kPolicy) response.set_policy_version(found.words);
  }
  return response;
}

absl::StatusOr<v1::RollbackModelResponse> Refresher::Rollback(const std::string& version,
                                                              const Expired& expired) {
  absl::StatusOr<v1::RollbackModelResponse> response = SwapBack(version, expired);
  SaveRejections();
  ReturnFreedMemory();
  return response;
}

absl::StatusOr<v1::RollbackModelResponse> Refresher::SwapBack(const std::string& version,
                                                              const Expired& expired) {
  const Swap swap(*this);
  if (expired()) {
    spdlog::warn("ignored a rollback that came after its deadline");
    return absl::DeadlineExceededError("the deadline has passed by the server's clock");
  }
  const std::string served = lineage_.current()->index->version;
  const std::string previous = lineage_.previous() ? lineage_.previous()->index->version : "";
  v1::RollbackModelResponse response;
  if (version != served) {
    if (previous.empty() || (!version.empty() && version != previous)) {
      return Invalid(
          "{} is served, and {} in memory; `adrank model publish --rollback` goes further back",
          served,
          previous.empty() ? "there is no previous model" : previous + " is the only other model");
    }
    lineage_.RollBack();
    next_.rolled_back = true;
    response.set_rejected_model_version(served);
    spdlog::warn("rolled back from model {} to {}", served, previous);
  }
  model_load_.request_stop();
  response.set_cancelled_load(loading_);
  response.set_model_version(lineage_.current()->index->version);
  return response;
}

}  // namespace adrank
