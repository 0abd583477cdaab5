#include "models/rollout/publish.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "core/base/file.h"
#include "core/base/text.h"
#include "models/rollout/archive.h"
#include "models/rollout/model_diff.h"

namespace adrank {
namespace {

namespace fs = std::filesystem;
using Live = absl::StatusOr<WholeModel>;

absl::Status FileFailure(const fs::filesystem_error& error) {
  return absl::FailedPreconditionError(
      fmt::format("{}: {}", error.path1().string(), error.code().message()));
}

// Servers, and the commands that must not write over a published model, look only beside it.
absl::Status MakeArchive(const PublishTarget& target) {
  const fs::path usual = ArchiveOf(target.live);
  fs::create_directories(target.archive.empty() ? usual : target.archive);
  if (target.archive.empty()) return absl::OkStatus();
  if (!fs::exists(usual)) {
    const fs::path folder = fs::absolute(usual).parent_path();
    fs::create_directories(folder);
    fs::create_directory_symlink(fs::relative(target.archive, folder), usual);
  }
  if (fs::equivalent(usual, target.archive)) return absl::OkStatus();
  return Invalid("{} has its archive at {}; leave out --archive, or move that folder",
                 target.live.string(), usual.string());
}

// Calls `work(archive, live)` under the archive's lock, with a sound live model in the archive.
template <typename Work>
absl::StatusOr<v1::PublishResult> WithArchive(const PublishTarget& target, Work work) try {
  if (fs::is_other(target.live) || fs::is_directory(target.live)) {
    return Invalid("{} is not a regular file; remove it, or name another", target.live.string());
  }
  ADRANK_RETURN_IF_ERROR(MakeArchive(target));
  const fs::path lock_path = ArchiveOf(target.live) / "lock";
  const int lock = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) throw fs::filesystem_error("", lock_path, {errno, std::generic_category()});
  const absl::Cleanup unlock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX) != 0) {
    throw fs::filesystem_error("", lock_path, {errno, std::generic_category()});
  }
  ADRANK_ASSIGN_OR_RETURN(Archive archive, Archive::Read(ArchiveOf(target.live)));
  const Live live = WholeModel::Read(target.live);
  if (live.ok()) ADRANK_RETURN_IF_ERROR(archive.Adopt(*live));
  absl::StatusOr<v1::PublishResult> result = work(archive, live);
  if (result.ok()) result->set_path(target.live);
  return result;
} catch (const fs::filesystem_error& error) {
  return FileFailure(error);
}

bool HoldsSomething(const fs::path& live) { return fs::exists(live) && !fs::is_empty(live); }

// A live file that is not a sound model may still be somebody's only copy of something.
absl::Status SetAside(const fs::path& live) {
  if (!HoldsSomething(live)) return absl::OkStatus();
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(live));
  return WriteFile(ArchiveOf(live) / "unusable", bytes);
}

// Adds the diff against the last published model that can be read, and all the warnings.
void Judge(const WholeModel& next, const Archive& archive, const Live& live,
           v1::PublishResult& result) {
  for (const Archive::Entry& entry : archive.Good()) {
    const bool is_live = live.ok() && entry.hash == live->hash;
    const Live archived = is_live ? Live() : WholeModel::Read(entry.path);
    if (!is_live && !archived.ok()) continue;
    *result.mutable_diff() = DiffModels((is_live ? live : archived)->model, next.model);
    result.mutable_warnings()->Swap(result.mutable_diff()->mutable_warnings());
    break;
  }
  Warnings& warnings = *result.mutable_warnings();
  if (!result.has_diff()) warnings = Implausibilities(next.model);
  if (archive.Rejects(next.hash))
    Warn(warnings, v1::Warning::MODEL_WAS_ROLLED_BACK, next.model.version());
  if (std::ranges::any_of(archive.entries(), [&](const Archive::Entry& entry) {
        return entry.version == next.model.version() && entry.hash != next.hash;
      })) {
    Warn(warnings, v1::Warning::VERSION_REUSED, next.model.version());
  }
}

absl::StatusOr<Archive::Entry> ChooseWayBack(const Archive& archive, const Live& live,
                                             const std::string& version, const fs::path& path) {
  for (const Archive::Entry& entry : archive.Good()) {
    if (version.empty() ? !live.ok() || entry.hash != live->hash : entry.version == version) {
      return entry;
    }
  }
  if (version.empty()) return Invalid("{} has no earlier model to return to", path.string());
  const auto rejected = std::ranges::find(archive.entries(), version, &Archive::Entry::version);
  if (rejected != archive.entries().end()) {
    return Invalid("model {} was rolled back; to serve it again, publish {} with --force",
                   Quoted(version), rejected->path.string());
  }
  return Invalid("no model {} was published; `adrank model versions {}` lists those that were",
                 Quoted(version), path.string());
}

}  // namespace

absl::StatusOr<v1::PublishResult> Publish(const fs::path& model, const PublishTarget& target,
                                          bool force) {
  ADRANK_ASSIGN_OR_RETURN(const WholeModel next, WholeModel::Read(model));
  return WithArchive(
      target, [&](Archive& archive, const Live& live) -> absl::StatusOr<v1::PublishResult> {
        v1::PublishResult result;
        result.set_model_version(next.model.version());
        if (live.ok() && live->hash == next.hash && !archive.Rejects(next.hash)) {
          result.set_outcome(v1::PublishResult::UNCHANGED);
          return result;
        }
        if (!live.ok() && archive.entries().empty() && HoldsSomething(target.live) && !force) {
          return Invalid("not published: {}. Give --force to replace it", MessageOf(live.status()));
        }
        Judge(next, archive, live, result);
        if (!result.warnings().empty() && !force) {
          result.set_outcome(v1::PublishResult::REFUSED);
          return result;
        }
        if (!live.ok()) ADRANK_RETURN_IF_ERROR(SetAside(target.live));
        // The archive's copy takes its space first, and its name last, so that a model is never
        // live without one, and never listed without having been live.
        ADRANK_RETURN_IF_ERROR(WriteFile(archive.Incoming(), next.bytes));
        archive.Pardon(next.hash);
        ADRANK_RETURN_IF_ERROR(WriteFile(target.live, next.bytes));
        archive.MoveIn(archive.Incoming(), next);
        archive.Prune(target.keep);
        result.set_outcome(v1::PublishResult::PUBLISHED);
        return result;
      });
}

absl::StatusOr<v1::PublishResult> RollBack(const PublishTarget& target,
                                           const std::string& version) {
  if (std::error_code ignored;
      !fs::exists(ArchiveOf(target.live), ignored) && !fs::exists(target.archive, ignored)) {
    return Invalid("{} has no earlier model to return to: nothing was published there",
                   target.live.string());
  }
  return WithArchive(
      target, [&](Archive& archive, const Live& live) -> absl::StatusOr<v1::PublishResult> {
        ADRANK_ASSIGN_OR_RETURN(const Archive::Entry entry,
                                ChooseWayBack(archive, live, version, target.live));
        v1::PublishResult result;
        result.set_model_version(entry.version);
        if (live.ok() && entry.hash == live->hash) {
          result.set_outcome(v1::PublishResult::UNCHANGED);
          return result;
        }
        const absl::StatusOr<WholeModel> earlier = WholeModel::Read(entry.path);
        ADRANK_RETURN_IF_ERROR(
            At("not rolled back; name another model with --model-version", earlier.status()));
        // The marks come first: a server that sees the file change must find them.
        for (std::string& rejected : archive.RejectAfter(entry.number)) {
          result.add_rejected_versions(std::move(rejected));
        }
        if (!live.ok()) SetAside(target.live).IgnoreError();  // The disk may be full.
        ADRANK_RETURN_IF_ERROR(earlier->CopyTo(target.live));
        result.set_outcome(live.ok() || !result.rejected_versions().empty()
                               ? v1::PublishResult::ROLLED_BACK
                               : v1::PublishResult::RESTORED);
        return result;
      });
}

absl::StatusOr<v1::ModelVersions> ListVersions(const fs::path& live_path) try {
  ADRANK_ASSIGN_OR_RETURN(const Archive archive, Archive::Read(ArchiveOf(live_path)));
  const Live live = WholeModel::Read(live_path);
  if (archive.entries().empty()) ADRANK_RETURN_IF_ERROR(live.status());
  v1::ModelVersions result;
  result.set_live_error(MessageOf(live.status()));
  const auto add = [&](const std::string& version, v1::ModelVersions::State state,
                       const fs::path& path) {
    v1::ModelVersions::Version& added = *result.add_versions();
    added.set_version(version);
    added.set_state(state);
    added.set_write_time_seconds(std::chrono::system_clock::to_time_t(
        std::chrono::file_clock::to_sys(fs::last_write_time(path))));
    added.set_path(path);
  };
  const std::vector<Archive::Entry> good = archive.Good();
  const bool live_is_archived = live.ok() && !good.empty() && good.front().hash == live->hash;
  if (live.ok() && !live_is_archived)
    add(live->model.version(), v1::ModelVersions::LIVE, live_path);
  for (const Archive::Entry& entry : archive.entries()) {
    const bool is_good = std::ranges::count(good, entry.number, &Archive::Entry::number) > 0;
    const bool is_live = live_is_archived && entry.number == good.front().number;
    add(entry.version,
        is_live   ? v1::ModelVersions::LIVE
        : is_good ? v1::ModelVersions::ARCHIVED
                  : v1::ModelVersions::REJECTED,
        entry.path);
  }
  return result;
} catch (const fs::filesystem_error& error) {
  return FileFailure(error);
}

}  // namespace adrank
