// Reading a whole file, and replacing one so that no reader ever sees half of it.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// Refuses a file of 2 GiB or more, which Protobuf could not parse. A missing file is NotFound.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Writes under a temporary name beside `path`. Commit() syncs and renames; without it, `path` is
// left as it was. A symbolic link is followed and an existing file's permissions are kept. "-" is
// standard output; that, a pipe or a device is written in place.
//
//   ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
//   file.Write(bytes);
//   return file.Commit();
class AtomicFile {
 public:
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& path);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  // Commit() reports a failure.
  void Write(std::string_view bytes);
  absl::Status Commit();

 private:
  AtomicFile(std::filesystem::path path, std::filesystem::path temporary, std::FILE* stream);

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty when writing in place, and once renamed.
  std::FILE* stream_;
  int write_error_ = 0;
};

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace adrank
