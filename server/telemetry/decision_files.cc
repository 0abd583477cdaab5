#include "server/telemetry/decision_files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <regex>
#include <tuple>

namespace adrank {
namespace {

namespace fs = std::filesystem;

// Deleting the oldest file then loses a sixteenth of the log.
constexpr int kFilesKept = 16;

// Whether a running server has the file open.
bool InUse(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const absl::Cleanup closer = [file] { close(file); };
  return flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

DecisionFiles::DecisionFiles(fs::path folder, std::string writer, std::string header,
                             int64_t max_bytes)
    : folder_(std::move(folder)),
      writer_(std::move(writer)),
      header_(std::move(header)),
      max_bytes_(max_bytes),
      file_limit_bytes_(max_bytes / kFilesKept) {}

absl::Status DecisionFiles::Open() {
  Close();
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) return Failure(error.value());
  DeleteOldFiles();
  path_ = folder_ / fmt::format("decisions-{:%Y%m%dT%H%M%S}-{}-{:06}.csv",
                                fmt::gmtime(std::time(nullptr)), writer_, ++file_count_);
  file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_ < 0) return Failure(errno);
  flock(file_, LOCK_EX);
  size_ = 0;
  return Write(header_);
}

absl::Status DecisionFiles::Append(std::string_view rows) {
  // A file with no name left was deleted by a person or a job, and nobody could read more of it.
  struct stat info = {};
  if (file_ < 0 || size_ > file_limit_bytes_ || fstat(file_, &info) != 0 || info.st_nlink == 0) {
    ADRANK_RETURN_IF_ERROR(Open());
  }
  return Write(rows);
}

absl::Status DecisionFiles::Write(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = write(file_, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (const int error = errno; error != EINTR) {
      // A reader would refuse half a row, and would believe half an auction.
      std::ignore = ftruncate(file_, size_);
      if (size_ <= std::ssize(header_)) unlink(path_.c_str());
      Close();
      return Failure(error);
    }
  }
  size_ += std::ssize(bytes);
  return absl::OkStatus();
}

absl::Status DecisionFiles::Failure(int error) const {
  return {error == ENOSPC || error == EDQUOT ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kFailedPrecondition,
          fmt::format("cannot write in {}: {}", folder_.string(),
                      std::generic_category().message(error))};
}

void DecisionFiles::Close() {
  if (file_ >= 0) close(std::exchange(file_, -1));
}

void DecisionFiles::DeleteOldFiles() const {
  static const std::regex ours(R"(decisions-\d{8}T\d{6}-[0-9a-f]{8}-\d+\.csv)");
  // The file about to be begun, and each one that another replica has open, may grow to the limit.
  int64_t room = max_bytes_ - file_limit_bytes_;
  std::map<fs::path, int64_t, std::greater<>> newest_first;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code gone;  // Another replica may be deleting the same files.
    const auto size = static_cast<int64_t>(entry->file_size(gone));
    if (gone || !std::regex_match(entry->path().filename().string(), ours)) continue;
    if (InUse(entry->path())) {
      room -= std::max(size, file_limit_bytes_);
    } else {
      newest_first[entry->path()] = size;
    }
  }
  for (const auto& [path, size] : newest_first) {
    room -= size;
    if (room < 0) unlink(path.c_str());
  }
}

}  // namespace adrank
