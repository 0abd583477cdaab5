#include "server/reload/state_folder.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/model/model_archive.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<ArchivedModel>> CreateAndList(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return FileError("create", folder, error.value());
  return ListArchive(folder);
}

absl::Status Remove(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  return error ? FileError("delete", file, error.value()) : absl::OkStatus();
}

absl::Status WriteCopy(const fs::path& folder, const FileContents& file, const std::string& version,
                       std::optional<uint64_t> previous_hash) {
  ADRANK_ASSIGN_OR_RETURN(std::vector<ArchivedModel> copies, CreateAndList(folder));
  std::erase_if(copies, [](const ArchivedModel& entry) { return entry.rejected; });
  if (!copies.empty() && copies.front().hash == file.hash) return absl::OkStatus();
  const ArchivedModel newest = {copies.empty() ? 1 : copies.front().number + 1, file.hash, version};
  // Deleting comes first, so that the folder never needs room for three.
  for (const ArchivedModel& copy : copies) {
    if (copy.hash != previous_hash) ADRANK_RETURN_IF_ERROR(Remove(folder / copy.FileName()));
  }
  return WriteFile(folder / newest.FileName(), file.texts.front());
}

absl::Status WriteMarks(const fs::path& folder, std::set<uint64_t> rejected) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<ArchivedModel> entries, CreateAndList(folder));
  for (const ArchivedModel& entry : entries) {
    if (entry.rejected && rejected.erase(entry.hash.value_or(0)) == 0)
      ADRANK_RETURN_IF_ERROR(Remove(folder / entry.FileName()));
  }
  for (const uint64_t hash : rejected) {
    const ArchivedModel mark = {.hash = hash, .version = "", .rejected = true};
    ADRANK_RETURN_IF_ERROR(WriteFile(folder / mark.FileName(), ""));
  }
  return absl::OkStatus();
}

// Returns whether `status` is OK.
bool LogFailure(std::string_view what, const absl::Status& status) {
  if (!status.ok()) spdlog::error("a restart would forget {}: {}", what, MessageOf(status));
  return status.ok();
}

}  // namespace

StateFolder::StateFolder(const std::string& parent, const std::string& model_path) {
  if (!parent.empty()) path_ = fs::path(parent) / fmt::format("{:016x}", StableHash(model_path));
}

void StateFolder::SaveModel(const FileContents& file, const std::string& version,
                            std::optional<uint64_t> previous_hash) {
  if (path_.empty()) return;
  // Writing a large file takes tens of milliseconds of CPU, which the workers must not wait for.
  const auto write = [&] {
    MakeLowShareThread("save");
    return WriteCopy(path_, file, version, previous_hash);
  };
  model_saved_ = LogFailure("the model", std::async(std::launch::async, write).get());
}

void StateFolder::SaveRejections(const std::function<std::set<uint64_t>()>& rejected) {
  if (path_.empty()) return;
  // They are asked for under the mutex, so that an older set cannot replace a newer one.
  const std::lock_guard lock(rejections_mutex_);
  rejections_saved_ = LogFailure("what was rolled back", WriteMarks(path_, rejected()));
}

}  // namespace adrank
