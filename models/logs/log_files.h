// The files behind the paths that a user names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "models/logs/column_binding.h"
#include "models/logs/scratch_file.h"

namespace adrank {

// A pipe can be read only once, so the first read makes a copy where there may be another.
struct Pipe {
  bool rereadable = false;  // Whether there is sure to be another, whatever its columns.
  std::optional<ScratchFile> copy;
};

struct LogFile {
  std::string name;  // For messages.
  std::string path;
  int64_t size = 0;  // 0 for a pipe.
  bool is_parquet = false;
  bool in_folder = false;
  // Columns that its folders give, as in logs/date=2022-04-25/part-0.csv.
  Partitions partitions;
  std::shared_ptr<Pipe> pipe;  // Null for a regular file.
};

// A folder stands for the files under it, in name order, less those that hold no rows: names that
// start with "_" or ".", and Athena's ".metadata". With `rereadable`, a pipe can be read again.
absl::StatusOr<std::vector<LogFile>> ListLogFiles(std::span<const std::string> paths,
                                                  bool rereadable = false);

}  // namespace adrank
