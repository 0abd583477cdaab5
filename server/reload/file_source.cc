#include "server/reload/file_source.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "server/process/threads.h"

namespace adrank {

FileSource::FileSource(std::string name, const std::vector<std::string>& paths, Load load)
    : files_(paths.begin(), paths.end()), load_(std::move(load)) {
  status_.name = std::move(name);
}

absl::Status FileSource::Read(FileContents& contents) const {
  for (const WatchedFile& file : files_) {
    ADRANK_ASSIGN_OR_RETURN(contents.texts.emplace_back(), ReadFile(file.path()));
    contents.hash = StableHash(contents.texts.back(), contents.hash);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> FileSource::Validate() {
  const absl::Cleanup after_the_contents_are_freed = ReturnFreedMemory;
  FileContents contents;
  ADRANK_RETURN_IF_ERROR(Read(contents));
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

  FileContents contents;
  absl::Status status = Read(contents);
  if (status.ok() && (force || contents.hash != loaded_hash_)) {
    const absl::StatusOr<std::string> found = load_(contents, false);
    status = At(files_.front().path(), found.status());
    if (found.ok()) {
      spdlog::info("loaded {} {} from {}", status_.name, *found, files_.front().path());
      loaded_hash_ = contents.hash;
      ++status_.loads;
    }
  }
  // A failure at start-up is the caller's to report.
  if (!status.ok() && loaded_hash_ && (force || contents.hash != failed_hash_)) {
    spdlog::error("keeping the current {}: {}", status_.name, MessageOf(status));
    ++status_.failures;
  }
  failed_hash_ = status.ok() ? std::nullopt : std::optional(contents.hash);
  status_.error = MessageOf(status);
  return status;
}

}  // namespace adrank
