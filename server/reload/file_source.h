// Something that the server reads from files and keeps up to date: a model, a policy, certificates.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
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
  // When a look at the files last came to an end, whatever it found.
  std::chrono::system_clock::time_point polled_at;
};

// The files of one source, as read.
struct FileContents : std::enable_shared_from_this<FileContents> {
  void Add(std::string text);

  std::vector<std::string> texts;
  uint64_t hash = 0;  // Of all of them. That of one text is its StableHash.
};

// What a source's files hold.
struct Found {
  std::string words;  // As Load gave them.
  uint64_t hash = 0;
};

// Not thread-safe: it belongs to one SourceThread.
class FileSource {
 public:
  // Checks the files' contents and, unless `validate_only`, puts them to use. On an error it
  // changes nothing. Returns a few words on what it found, such as the version. The status
  // Cancelled is for sound contents that it leaves out on purpose.
  using Load =
      std::function<absl::StatusOr<std::string>(const FileContents& contents, bool validate_only)>;
  using Read = std::function<absl::StatusOr<std::shared_ptr<const FileContents>>()>;

  // Without `read`, each file is read whole.
  FileSource(std::string name, const std::vector<std::string>& paths, Load load,
             Read read = nullptr);

  // Loads the files if they differ from the last ones that loaded, or if `force`. A failure is
  // logged and counted once per content, unless forced. The first one is the caller's to log.
  absl::Status Refresh(bool force);

  absl::StatusOr<Found> Validate();

  const SourceStatus& status() const { return status_; }
  const std::string& path() const { return files_.front().path(); }

 private:
  absl::StatusOr<std::shared_ptr<const FileContents>> ReadContents() const;
  absl::Status ReadAndLoad(bool force);
  absl::Status LoadContents(const FileContents& contents);

  std::vector<WatchedFile> files_;
  Load load_;
  Read read_;
  std::optional<uint64_t> loaded_hash_;
  std::optional<uint64_t> failed_hash_;
  std::optional<std::chrono::steady_clock::time_point> last_read_;
  SourceStatus status_;
};

}  // namespace adrank
