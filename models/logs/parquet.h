// Parquet files as a stream of CSV, by way of the duckdb program.
#pragma once

#include <sys/types.h>

#include <memory>
#include <span>
#include <string>

#include "core/base/status.h"
#include "models/logs/byte_stream.h"
#include "models/logs/log_files.h"
#include "models/logs/log_options.h"

namespace adrank {

class DuckDbQuery {
 public:
  // Reads `files` as one table, through the schema's reducing query if it has one.
  static absl::StatusOr<std::unique_ptr<DuckDbQuery>> Read(std::span<const LogFile> files,
                                                           const Schema& schema,
                                                           const ColumnMap& map);

  DuckDbQuery(pid_t process, int output) : process_(process), output_(output) {}
  ~DuckDbQuery();

  ByteStream& output() { return output_; }

  // At the end of the output: whether that was all of it.
  absl::Status Finish();

 private:
  static absl::StatusOr<std::unique_ptr<DuckDbQuery>> Start(const std::string& query);

  pid_t process_;
  ByteStream output_;
};

}  // namespace adrank
