#include "models/logs/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/file.h"

namespace adrank {
namespace {

absl::Status ScratchError() {
  return FileError("write a temporary file in TMPDIR, which is", ScratchFolderPath(), errno);
}

}  // namespace

std::filesystem::path ScratchFolderPath() {
  const char* folder = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return folder != nullptr && *folder != 0 ? folder : "/tmp";
}

absl::StatusOr<ScratchFile> ScratchFile::Create() {
  // Not tmpfile(), which ignores TMPDIR.
  std::string name = ScratchFolderPath() / "adrank-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return ScratchError();
  unlink(name.c_str());
  return ScratchFile(fdopen(descriptor, "w"));
}

absl::Status ScratchFile::Write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size() ||
      std::fflush(stream_.get()) != 0) {
    return ScratchError();
  }
  return absl::OkStatus();
}

std::string ScratchFile::path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), fileno(stream_.get()));
}

}  // namespace adrank
