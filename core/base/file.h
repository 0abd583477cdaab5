// Reading a whole file, and replacing one so that no reader ever sees half of it.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// "cannot `verb` `path`: why", for the errno `error`. A missing file is NotFound, a forbidden one
// PermissionDenied, a full disk ResourceExhausted, and a failing one Unavailable. The code is never
// InvalidArgument, which is for what a file holds.
absl::Status FileError(std::string_view verb, const std::filesystem::path& path, int error);

// Refuses a file of 2 GiB or more, which Protobuf could not parse.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Writes a file without a name beside `path`. Commit() syncs it and puts it in place; without that,
// `path` is left as it was, and nothing else is left however the program ends. (NFS has no files
// without a name, so there a killed program leaves a hidden one.) A symbolic link is followed and
// an existing file's permissions are kept. "-" is standard output; that, a pipe or a device is
// written in place.
//
//   ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
//   file.Write(bytes);
//   return file.Commit();
class AtomicFile {
 public:
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& path);

  // Whether what is written to `path` cannot be taken back.
  static bool IsWrittenInPlace(const std::filesystem::path& path);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  // Commit() reports a failure.
  void Write(std::string_view bytes);
  absl::Status Commit();

 private:
  AtomicFile(std::filesystem::path path, std::filesystem::path temporary, std::FILE* stream);

  std::filesystem::path path_;
  // The name from which it is renamed. Empty when writing in place, and once renamed.
  std::filesystem::path temporary_;
  bool has_name_ = false;
  std::FILE* stream_;
  int write_error_ = 0;
};

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace adrank
