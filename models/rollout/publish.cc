#include "models/rollout/publish.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/rollout/model_diff.h"

namespace adrank {
namespace {

namespace fs = std::filesystem;

using Archive = std::map<uint64_t, fs::path>;

// Calls `work(archive, live file's bytes or "")` under the archive's lock.
template <typename Work>
absl::StatusOr<std::string> WithArchive(const PublishTarget& target, Work work) try {
  fs::create_directories(target.archive);
  const int lock = open((target.archive / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  const absl::Cleanup unlock = [lock] { close(lock); };
  if (lock < 0 || flock(lock, LOCK_EX) != 0)
    return Invalid("cannot lock {}", target.archive.string());
  Archive archive;
  for (const fs::path& path : fs::directory_iterator(target.archive)) {
    const std::optional<double> number = ParseNumber(path.stem().string());
    if (number && path.filename() == fmt::format("{:06.0f}.model", std::abs(*number)) &&
        *number < 1e15) {
      archive[static_cast<uint64_t>(*number)] = path;
    }
  }
  const absl::StatusOr<std::string> live = ReadFile(target.live);
  if (!live.ok() && !absl::IsNotFound(live.status())) return live.status();
  return work(archive, live.value_or(""));
} catch (const fs::filesystem_error& error) {
  return Invalid("{}: {}", error.path1().string(), error.code().message());
}

}  // namespace

absl::StatusOr<std::string> Publish(const fs::path& model, const PublishTarget& target,
                                    bool force) {
  ADRANK_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(model));
  v1::Model next;
  ADRANK_RETURN_IF_ERROR(At(model.string(), DecodeModel(bytes, next)));
  return WithArchive(
      target, [&](Archive& archive, const std::string& live) -> absl::StatusOr<std::string> {
        if (live == bytes)
          return fmt::format("Model {} is already at {}.\n", next.version(), target.live.string());
        std::string text;
        v1::Model current;
        const absl::Status readable = DecodeModel(live, current);
        if (readable.ok()) {
          const ModelDiff diff = DiffModels(current, next);
          if (!diff.alarms.empty() && !force) {
            return Invalid(
                "not published: {}. See `adrank model diff`, and give --force if that is meant",
                fmt::join(diff.alarms, "; "));
          }
          text = ToText(diff.sections, false) + "\n";
          const uint64_t number = archive.empty() ? 1 : archive.rbegin()->first + 1;
          ADRANK_RETURN_IF_ERROR(WriteFile(
              archive[number] = target.archive / fmt::format("{:06}.model", number), live));
        } else if (!live.empty()) {
          if (!force)
            return Invalid("not published: {}: {}. Give --force to replace it",
                           target.live.string(), MessageOf(readable));
          ADRANK_RETURN_IF_ERROR(WriteFile(target.archive / "rejected.model", live));
        }
        ADRANK_RETURN_IF_ERROR(WriteFile(target.live, bytes));
        for (; std::ssize(archive) > target.keep; archive.erase(archive.begin()))
          fs::remove(archive.begin()->second);
        return text +
               fmt::format("Published model {} at {}.\n", next.version(), target.live.string());
      });
}

absl::StatusOr<std::string> Unpublish(const PublishTarget& target) {
  return WithArchive(
      target, [&](Archive& archive, const std::string& live) -> absl::StatusOr<std::string> {
        for (auto entry = archive.rbegin(); entry != archive.rend(); ++entry) {
          ADRANK_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(entry->second));
          if (bytes == live) {
            fs::remove(entry->second);  // Left by a run that was cut off.
            continue;
          }
          v1::Model model;
          ADRANK_RETURN_IF_ERROR(At(entry->second.string(), DecodeModel(bytes, model)));
          if (!live.empty())
            ADRANK_RETURN_IF_ERROR(WriteFile(target.archive / "rejected.model", live));
          ADRANK_RETURN_IF_ERROR(WriteFile(target.live, bytes));
          fs::remove(entry->second);
          return fmt::format("Rolled {} back to model {}.\n", target.live.string(),
                             model.version());
        }
        return Invalid("{} holds no earlier model to return to", target.archive.string());
      });
}

}  // namespace adrank
