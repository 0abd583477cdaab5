// Cuts the files of a log into chunks of whole records, which can be parsed side by side.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "models/logs/byte_stream.h"
#include "models/logs/duckdb.h"
#include "models/logs/layout.h"
#include "models/logs/parquet.h"

namespace adrank {

struct Chunk {
  std::shared_ptr<const Layout> layout;
  std::string text;
  int64_t first_line = 0;
  double share_read = -1;  // Of the whole log, or negative if that is not known.
};

// All three arguments outlive it.
class Chunker {
 public:
  Chunker(std::span<const LogFile> files, const Schema& schema, const LogOptions& options);

  // Returns false at the end.
  absl::StatusOr<bool> Next(Chunk& chunk);

 private:
  absl::Status OpenText();
  absl::Status OpenParquet();
  absl::StatusOr<std::string_view> ReadHead(const std::string& name);
  absl::Status CopyIfReadAgain(Pipe& pipe, const Layout& layout);
  void Begin(Layout layout);
  absl::Status Fill();

  std::span<const LogFile> files_;   // Those that are yet to be opened.
  std::deque<ParquetTable> tables_;  // The plans for the first of them.
  const Schema& schema_;
  const LogOptions& options_;
  int64_t total_bytes_ = 0;
  int64_t bytes_before_ = 0;
  int64_t open_bytes_ = 0;

  // The open file is read from the stream or the query, and goes to the copy if there is one.
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<DuckDbQuery> query_;
  ScratchFile* copy_ = nullptr;
  std::shared_ptr<const Layout> layout_;
  std::string pending_;
  bool more_ = false;
  int64_t line_ = 0;  // That at the start of pending_.
};

}  // namespace adrank
