// A file under TMPDIR that has no name there, so that nothing is left however the program ends.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace adrank {

// TMPDIR, or else /tmp.
std::filesystem::path ScratchFolderPath();

class ScratchFile {
 public:
  static absl::StatusOr<ScratchFile> Create();

  absl::Status Write(std::string_view bytes);

  // By this, the program and its children can open the file while this object lives.
  std::string path() const;

 private:
  explicit ScratchFile(std::FILE* stream) : stream_(stream, std::fclose) {}

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

}  // namespace adrank
