// The files behind the paths that a user names.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

struct LogFile {
  std::string name;  // For messages.
  std::string path;
  int64_t size = 0;  // 0 for a pipe.
  bool is_parquet = false;
  bool in_folder = false;
  // Columns that its folders give, as in logs/date=2022-04-25/part-0.csv.
  std::vector<std::pair<std::string, std::string>> partitions;
  std::shared_ptr<std::FILE> spool;  // Keeps the copy of a pipe alive.
};

// A folder stands for the files under it, in name order, less those whose names start with "_" or
// ".". With `rereadable`, a pipe is first copied to a temporary file.
absl::StatusOr<std::vector<LogFile>> ListLogFiles(std::span<const std::string> paths,
                                                  bool rereadable = false);

}  // namespace adrank
