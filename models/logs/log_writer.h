// Writing rows to a file in the format that its name promises.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/file.h"

namespace adrank {

// Like AtomicFile, and compresses for a name that ends in .gz or .zst. It refuses a name that
// promises a format which it would not write.
class LogWriter {
 public:
  class Encoder;
  // The SQL type of each column that is not text, by name.
  using ColumnTypes = std::map<std::string, std::string>;

  // For text in any format.
  static absl::StatusOr<LogWriter> Create(const std::string& path);
  // For CSV with commas and a header, which becomes Parquet for a name that ends in .parquet.
  static absl::StatusOr<LogWriter> CreateCsv(const std::string& path, const ColumnTypes& types);

  // Refuses a name that promises something other than CSV, compressed or not.
  static absl::Status CheckCsvName(const std::string& path, bool or_parquet);

  LogWriter(LogWriter&& other) noexcept;
  ~LogWriter();

  // Commit() reports a failure.
  void Write(std::string_view bytes);
  absl::Status Commit();

 private:
  LogWriter(AtomicFile file, std::unique_ptr<Encoder> encoder);

  AtomicFile file_;
  std::unique_ptr<Encoder> encoder_;  // Null for plain text.
};

}  // namespace adrank
