// Something that the server reads from files and keeps up to date: a model, a policy, certificates.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "server/reload/watched_file.h"

namespace adrank {

// How the reloads of one source have gone.
struct SourceStatus {
  std::string name;
  int64_t loads = 0;
  int64_t failures = 0;
  std::string error;  // Empty while the files can be used.
};

// The files of one source, as read.
struct FileContents {
  std::vector<std::string> texts;
  uint64_t hash = 0;  // Of all of them.
};

// Not thread-safe: it belongs to the refresher.
class FileSource {
 public:
  // Checks the files' contents and, unless `validate_only`, puts them to use. On an error it
  // changes nothing. Returns a few words on what it found, such as the version.
  using Load =
      std::function<absl::StatusOr<std::string>(const FileContents& contents, bool validate_only)>;

  FileSource(std::string name, const std::vector<std::string>& paths, Load load);

  // Loads the files if they differ from the last ones that loaded, or if `force`. A failure is
  // logged and counted once per content, unless forced.
  absl::Status Refresh(bool force);

  absl::StatusOr<std::string> Validate();

  const SourceStatus& status() const { return status_; }

 private:
  absl::Status Read(FileContents& contents) const;

  std::vector<WatchedFile> files_;
  Load load_;
  std::optional<uint64_t> loaded_hash_;
  std::optional<uint64_t> failed_hash_;
  std::chrono::steady_clock::time_point last_read_;
  SourceStatus status_;
};

}  // namespace adrank
