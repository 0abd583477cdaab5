#include "core/base/file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace adrank {
namespace {

namespace fs = std::filesystem;

// Makes a rename outlast a power cut. Some file systems cannot, which is no reason to fail.
void SyncFolderOf(const fs::path& path) {
  const int folder = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

std::string PathOfDescriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// Returns -1 if the file system has no such files, or if there is no /proc by which to name one.
int OpenWithoutName(const fs::path& folder) {
  const int file = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
  if (file < 0 || access(PathOfDescriptor(file).c_str(), F_OK) == 0) return file;
  close(file);
  return -1;
}

}  // namespace

absl::Status FileError(std::string_view verb, const fs::path& path, int error) {
  absl::StatusCode code = absl::ErrnoToStatusCode(error);
  if (code == absl::StatusCode::kUnknown) code = absl::StatusCode::kUnavailable;
  if (code == absl::StatusCode::kInvalidArgument) code = absl::StatusCode::kFailedPrecondition;
  return {code, fmt::format("cannot {} {}: {}", verb, path.string(),
                            std::generic_category().message(error))};
}

absl::StatusOr<std::string> ReadFile(const fs::path& path) {
  constexpr size_t kLimit = size_t{1} << 31;
  constexpr size_t kBlock = 1 << 16;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return FileError("read", path, errno);
  const absl::Cleanup closer = [file] { close(file); };
  struct stat info = {};
  if (fstat(file, &info) != 0) return FileError("read", path, errno);

  std::string bytes;
  size_t used = 0;
  for (auto wanted = static_cast<size_t>(info.st_size); wanted < kLimit; wanted = used) {
    bytes.resize(std::max(bytes.size(), wanted + kBlock));
    const ssize_t count = read(file, bytes.data() + used, bytes.size() - used);
    if (count < 0 && errno != EINTR) return FileError("read", path, errno);
    if (count == 0) {
      bytes.resize(used);
      return bytes;
    }
    used += std::max<ssize_t>(count, 0);
  }
  return Invalid("{} is past the limit of 2 GiB", path.string());
}

bool AtomicFile::IsWrittenInPlace(const fs::path& path) {
  struct stat existing = {};
  return path == "-" || (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode));
}

absl::StatusOr<AtomicFile> AtomicFile::Create(const fs::path& path) {
  if (IsWrittenInPlace(path)) {
    std::FILE* stream =
        path == "-" ? fdopen(dup(STDOUT_FILENO), "w") : std::fopen(path.c_str(), "we");
    if (stream == nullptr) return FileError("write", path, errno);
    return AtomicFile(path, {}, stream);
  }
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return FileError("write", path, error.value());
  const fs::path temporary =
      target.parent_path() /
      fmt::format(".{}.{:08x}.tmp", target.filename().string(), std::random_device()());
  const int unnamed = OpenWithoutName(target.parent_path());
  std::FILE* stream = unnamed >= 0 ? fdopen(unnamed, "w") : std::fopen(temporary.c_str(), "wxe");
  if (stream == nullptr) return FileError("write", path, errno);
  AtomicFile file(target, temporary, stream);
  file.has_name_ = unnamed < 0;
  struct stat existing = {};
  if (stat(target.c_str(), &existing) == 0 &&
      fchmod(fileno(stream), existing.st_mode & ACCESSPERMS) != 0) {
    return FileError("write", path, errno);
  }
  return file;
}

AtomicFile::AtomicFile(fs::path path, fs::path temporary, std::FILE* stream)
    : path_(std::move(path)), temporary_(std::move(temporary)), stream_(stream) {}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      has_name_(std::exchange(other.has_name_, false)),
      stream_(std::exchange(other.stream_, nullptr)),
      write_error_(other.write_error_) {}

AtomicFile::~AtomicFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (has_name_) unlink(temporary_.c_str());
}

void AtomicFile::Write(std::string_view bytes) {
  if (write_error_ == 0 && !bytes.empty() &&
      std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    write_error_ = errno;
  }
}

absl::Status AtomicFile::Commit() {
  if (write_error_ != 0) return FileError("write", path_, write_error_);
  if (std::fflush(stream_) != 0) return FileError("write", path_, errno);
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(fileno(stream_)) != 0) return FileError("write", path_, errno);
  // A link cannot replace a file, so it goes by way of the temporary name.
  has_name_ = has_name_ || linkat(AT_FDCWD, PathOfDescriptor(fileno(stream_)).c_str(), AT_FDCWD,
                                  temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!has_name_ || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    return FileError("write", path_, errno);
  }
  has_name_ = false;
  temporary_.clear();
  SyncFolderOf(path_);
  return absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  file.Write(bytes);
  return file.Commit();
}

}  // namespace adrank
