// Turns a stretch of whole records into rows, and accounts for every one of them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"
#include "models/logs/json_record.h"
#include "models/logs/row.h"
#include "models/logs/row_counts.h"

namespace adrank {

// Takes the rows of one chunk.
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Called beside other chunks' sinks. It must keep nothing of a row that is not ok() afterwards.
  virtual void Add(Row& row) = 0;
  // After the last row, still beside others.
  virtual void Flush() {}
  // Then one sink at a time, in file order. An error ends the read.
  virtual absl::Status Commit() { return absl::OkStatus(); }
};

class ChunkParser {
 public:
  ChunkParser(const Layout& layout, const Schema& schema, const LogOptions& options);

  // Stops early once there are more bad rows than are allowed.
  RowCounts Parse(std::string_view text, int64_t first_line, RowSink& sink);

 private:
  enum class Kind : uint8_t { kRow, kEmpty, kHeader };

  Kind ReadCsv(const Record& record);
  Kind ReadJson(const Record& record);
  void SetValue(size_t column, std::string_view text);
  void SetPartitionValues();

  const Layout& layout_;
  const Schema& schema_;
  const LogOptions& options_;
  Row row_;
  FieldSplitter splitter_;
  std::vector<std::string_view> fields_;
  JsonRecord json_;
  StringMap<std::vector<int>> columns_of_key_;
};

}  // namespace adrank
