#include "server/file_source.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include "core/file.h"
#include "core/hash.h"
#include "server/threads.h"

namespace adrank {

FileSource::FileSource(std::string name, const std::vector<std::string>& paths, Load load)
    : files_(paths.begin(), paths.end()), load_(std::move(load)) {
  status_.name = std::move(name);
}

absl::Status FileSource::Read(std::vector<std::string>& contents, uint64_t& hash) const {
  for (const WatchedFile& file : files_) {
    ADRANK_ASSIGN_OR_RETURN(contents.emplace_back(), ReadFile(file.path()));
    hash = StableHash(contents.back(), hash);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> FileSource::Validate() {
  std::vector<std::string> contents;
  uint64_t hash = 0;
  ADRANK_RETURN_IF_ERROR(Read(contents, hash));
  absl::StatusOr<std::string> found = load_(contents, true);
  return found.ok() ? found : At(files_.front().path(), found.status());
}

absl::Status FileSource::Refresh(bool force) {
  bool touched = false;
  for (WatchedFile& file : files_) touched |= file.MayHaveChanged();
  // A failure may pass by itself: an I/O error, or a certificate that is not valid yet.
  const auto now = std::chrono::steady_clock::now();
  const bool retry = !status_.error.empty() && now - last_read_ > std::chrono::seconds(10);
  if (!force && !touched && !retry) return absl::OkStatus();
  last_read_ = now;
  const absl::Cleanup after_the_contents_are_freed = ReturnFreedMemory;

  std::vector<std::string> contents;
  uint64_t hash = 0;
  absl::Status status = Read(contents, hash);
  if (status.ok() && (force || hash != loaded_hash_)) {
    const absl::StatusOr<std::string> found = load_(contents, false);
    status = At(files_.front().path(), found.status());
    if (found.ok()) {
      spdlog::info("loaded {} {} from {}", status_.name, *found, files_.front().path());
      loaded_hash_ = hash;
      ++status_.loads;
    }
  }
  // A failure at start-up is the caller's to report.
  if (!status.ok() && loaded_hash_ && (force || hash != failed_hash_)) {
    spdlog::error("keeping the current {}: {}", status_.name, MessageOf(status));
    ++status_.failures;
  }
  failed_hash_ = status.ok() ? std::nullopt : std::optional(hash);
  status_.error = MessageOf(status);
  return status;
}

}  // namespace adrank
