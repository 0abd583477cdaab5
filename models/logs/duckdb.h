// Running the duckdb program, which reads and writes Parquet for us.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>

#include "core/base/status.h"
#include "models/logs/byte_stream.h"

namespace adrank {

// One running query. It works in UTC, uses no more threads than this program may, and spills under
// TMPDIR. Its errors go to standard error.
//
//   ADRANK_ASSIGN_OR_RETURN(const auto query, DuckDbQuery::Start("SELECT 1", "csv", name));
//   ADRANK_ASSIGN_OR_RETURN(const bool more, query->Append(count, text));
class DuckDbQuery {
 public:
  // `format` is "csv", which has a header, or "parquet". `name` is the file's, for messages.
  static absl::StatusOr<std::unique_ptr<DuckDbQuery>> Start(const std::string& query,
                                                            std::string_view format,
                                                            const std::string& name);

  DuckDbQuery(pid_t process, int output, std::filesystem::path spill, const std::string& name)
      : process_(process), output_(output, name), spill_(std::move(spill)), name_(name) {}
  // Stops the query if it is still running.
  ~DuckDbQuery();

  // As ByteStream::Append. The end of the output is an error unless the query succeeded.
  absl::StatusOr<bool> Append(size_t count, std::string& buffer);

 private:
  bool Succeeded();

  pid_t process_;
  ByteStream output_;
  std::filesystem::path spill_;
  std::string name_;
};

}  // namespace adrank
