#include "server/reload/watched_file.h"

#include <sys/stat.h>

#include <chrono>

namespace adrank {

bool WatchedFile::MayHaveChanged() {
  struct stat info = {};
  if (stat(path_.c_str(), &info) != 0) info = {};
  const std::array<int64_t, 6> signature = {static_cast<int64_t>(info.st_dev),
                                            static_cast<int64_t>(info.st_ino),
                                            info.st_size,
                                            info.st_mtim.tv_sec,
                                            info.st_ctim.tv_sec,
                                            info.st_ctim.tv_nsec};
  // Timestamps tick coarsely, on some file systems once a second, so a second write may leave the
  // ctime as it was. A file that was read while that could happen is read once more afterwards.
  const auto age = std::chrono::system_clock::now() -
                   std::chrono::system_clock::from_time_t(info.st_ctim.tv_sec);
  const bool settled = std::chrono::abs(age) > std::chrono::seconds(2);
  const bool changed = signature != signature_ || (settled && !settled_);
  signature_ = signature;
  settled_ = settled;
  return changed;
}

}  // namespace adrank
