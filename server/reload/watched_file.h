// Tells cheaply whether a file may have changed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace adrank {

// A rename or a symlink swap changes the inode, and a write in place changes the ctime, which no
// program can set back. Equal size and mtime therefore hide nothing.
class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  // True the first time, and whenever the content may differ from what the caller read after the
  // last true.
  bool MayHaveChanged();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::optional<std::array<int64_t, 6>> signature_;
  bool settled_ = false;
};

}  // namespace adrank
