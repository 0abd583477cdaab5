// Turns a stretch of whole records into rows, and accounts for every one of them.
#pragma once

#include <cstdint>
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

  // Each schema column that a key of JSON Lines gave, with that key. The layout may not know it.
  std::vector<std::pair<int, std::string>> KeysRead() const;

 private:
  // The rows of a raw table for which a row of its counts stands.
  struct Weight {
    int64_t rows = 1;
    int64_t merged = 0;
  };

  void ReadCsv(const Record& record);
  void ReadJson(const Record& record);
  const std::vector<int>& ColumnsOfKey(std::string_view key);
  void SetGivenValues();
  void CheckForTotal(std::string_view cell);
  Weight ReadWeight();
  void Count(Weight weight, RowCounts& counts) const;

  const Layout& layout_;
  const Schema& schema_;
  const LogOptions& options_;
  Row row_;
  std::vector<std::pair<int, int>> fields_read_;  // Each schema column, and its position.
  JsonRecord json_;
  StringMap<std::vector<int>> columns_of_key_;
};

}  // namespace adrank
