#include "models/logs/log_reader.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>

#include "core/base/text.h"
#include "models/logs/byte_stream.h"
#include "models/logs/parquet.h"

namespace adrank {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

struct Chunk {
  absl::Status status;
  std::shared_ptr<const Layout> layout;
  std::string text;
  int64_t first_line = 0;
  double share_read = -1;
  std::unique_ptr<RowSink> sink;
  RowCounts counts;
};

int64_t CountLines(std::string_view text, char newline) {
  // In blocks whose count fits a byte, which the compiler turns into SIMD.
  constexpr size_t kBlock = 240;
  int64_t lines = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += text[i] == newline ? 1 : 0;
    lines += in_block;
  }
  return lines + std::ranges::count(text, newline);
}

// Cuts the files into chunks of whole records.
class Chunker {
 public:
  Chunker(std::span<const LogFile> files, const Schema& schema, const ColumnMap& map)
      : schema_(schema), map_(map) {
    for (const LogFile& file : files) {
      // Spark writes an empty file for an empty partition.
      if (file.size == 0 && file.in_folder) continue;
      (file.is_parquet ? parquet_ : files_).push_back(file);
      total_bytes_ += file.size;
    }
    if (parquet_.empty()) return;
    LogFile& table = files_.emplace_back();
    table.is_parquet = true;
    table.name = parquet_.front().name + (parquet_.size() > 1 ? " and others" : "");
  }

  // Returns false at the end.
  absl::StatusOr<bool> Next(Chunk& chunk) {
    while (!more_ && pending_.empty()) {
      if (next_file_ == files_.size()) return false;
      ADRANK_RETURN_IF_ERROR(Open(files_[next_file_++]));
    }
    size_t complete = 0;
    while (more_) {
      if (pending_.size() >= kChunkBytes) {
        complete = RecordScanner::CompleteLength(pending_, layout_->dialect);
        if (complete > 0) break;
        if (pending_.size() > kMaxRecordBytes + 1) {
          return Invalid(
              "{}:{}: the row is past the limit of 1 MiB, or opens a quote that it "
              "never closes",
              layout_->file_name, line_);
        }
      }
      ADRANK_RETURN_IF_ERROR(At(layout_->file_name, Fill()));
    }
    chunk.text = std::exchange(pending_, more_ ? pending_.substr(complete) : "");
    if (more_) chunk.text.resize(complete);
    chunk.layout = layout_;
    chunk.first_line = line_;
    line_ += CountLines(chunk.text, layout_->dialect.newline);
    if (total_bytes_ > 0 && parquet_.empty()) {
      chunk.share_read = static_cast<double>(bytes_before_ + stream_->stored_offset()) /
                         static_cast<double>(total_bytes_);
    }
    return true;
  }

 private:
  absl::Status Open(const LogFile& file) {
    if (next_file_ > 1) bytes_before_ += files_[next_file_ - 2].size;
    ADRANK_RETURN_IF_ERROR(At(file.name, OpenStream(file)));
    more_ = true;
    // Far enough to hold a header of the greatest length.
    while (more_ && pending_.size() <= kMaxRecordBytes)
      ADRANK_RETURN_IF_ERROR(At(file.name, Fill()));
    if (pending_.empty() && file.in_folder) return absl::OkStatus();
    const size_t head = more_ ? pending_.find_last_of("\r\n") + 1 : pending_.size();
    if (more_ && head == 0) return Invalid("{}:1: the row is past the limit of 1 MiB", file.name);
    ADRANK_ASSIGN_OR_RETURN(Layout layout, DetectLayout(std::string_view(pending_).substr(0, head),
                                                        file, schema_, map_));
    if (file.is_parquet) layout.file_name += ", as duckdb gives it";
    pending_.erase(0, layout.header_bytes);
    line_ = layout.header_lines + 1;
    layout_ = std::make_shared<Layout>(std::move(layout));
    return absl::OkStatus();
  }

  absl::Status OpenStream(const LogFile& file) {
    if (file.is_parquet) {
      ADRANK_ASSIGN_OR_RETURN(query_, DuckDbQuery::Read(parquet_, schema_, map_));
      stream_ = &query_->output();
    } else {
      ADRANK_ASSIGN_OR_RETURN(opened_, ByteStream::Open(file.path));
      stream_ = opened_.get();
    }
    return absl::OkStatus();
  }

  absl::Status Fill() {
    ADRANK_ASSIGN_OR_RETURN(more_, stream_->Append(kChunkBytes, pending_));
    return !more_ && query_ != nullptr ? query_->Finish() : absl::OkStatus();
  }

  const Schema& schema_;
  const ColumnMap& map_;
  std::vector<LogFile> files_;  // All Parquet files are one entry, the last.
  std::vector<LogFile> parquet_;
  size_t next_file_ = 0;
  int64_t total_bytes_ = 0;
  int64_t bytes_before_ = 0;
  std::unique_ptr<ByteStream> opened_;
  std::unique_ptr<DuckDbQuery> query_;
  ByteStream* stream_ = nullptr;
  std::shared_ptr<const Layout> layout_;
  std::string pending_;
  bool more_ = false;
  int64_t line_ = 1;
};

absl::Status TooManyBadRows(const RowCounts& counts, int64_t allowed) {
  if (allowed == 0) return Invalid("{}", counts.errors.front());
  return Invalid("more than {} rows are bad, which is past --max-bad-rows. The first: {}", allowed,
                 counts.errors.front());
}

}  // namespace

absl::StatusOr<RowCounts> ReadLog(std::span<const LogFile> files, const Schema& schema,
                                  const LogOptions& options, const SinkFactory& make_sink) {
  using Item = std::shared_ptr<Chunk>;
  Chunker chunker(files, schema, options.columns);
  RowCounts counts;
  counts.kind = schema.what;
  counts.files = std::ssize(files);
  absl::Status status;
  std::atomic<bool> stop = false;

  const auto cut = [&](tbb::flow_control& flow) {
    auto chunk = std::make_shared<Chunk>();
    const absl::StatusOr<bool> more = stop ? false : chunker.Next(*chunk);
    chunk->status = more.status();
    if (!more.ok()) stop = true;
    if (more.ok() && !*more) flow.stop();
    return chunk;
  };
  const auto parse = [&](Item chunk) {
    if (!chunk->status.ok()) return chunk;
    chunk->sink = make_sink(*chunk->layout);
    chunk->counts = ChunkParser(*chunk->layout, schema, options)
                        .Parse(chunk->text, chunk->first_line, *chunk->sink);
    chunk->sink->Flush();
    return chunk;
  };
  const auto commit = [&](const Item& chunk) {
    if (!status.ok()) return;
    counts.Add(chunk->counts);
    status = !chunk->status.ok()                 ? chunk->status
             : counts.bad > options.max_bad_rows ? TooManyBadRows(counts, options.max_bad_rows)
                                                 : chunk->sink->Commit();
    if (!status.ok()) stop = true;
    if (options.progress) options.progress("reading the " + schema.what, chunk->share_read);
  };
  tbb::parallel_pipeline(
      2 * tbb::this_task_arena::max_concurrency(),
      tbb::make_filter<void, Item>(tbb::filter_mode::serial_in_order, cut) &
          tbb::make_filter<Item, Item>(tbb::filter_mode::parallel, parse) &
          tbb::make_filter<Item, void>(tbb::filter_mode::serial_in_order, commit));
  ADRANK_RETURN_IF_ERROR(status);
  if (counts.used == 0) {
    return Invalid("{}: no rows to use. {}", files.front().name, DescribeRows(schema.what, counts));
  }
  return counts;
}

std::string DescribeRows(std::string_view what, const RowCounts& counts) {
  std::string text = fmt::format("The {}: {} rows", what, WithCommas(counts.rows));
  if (counts.files > 1) text += fmt::format(" in {} files", WithCommas(counts.files));
  text += counts.used == counts.rows && counts.used > 0 ? ", all used"
                                                        : ", " + WithCommas(counts.used) + " used";
  for (const auto& [count, fate] : {std::pair(counts.empty, "empty"),
                                    {counts.repeated_headers, "repeating the header"},
                                    {counts.outside_window, "outside --since and --until"},
                                    {counts.bad, "bad and left out"}}) {
    if (count > 0) text += fmt::format(", {} {}", WithCommas(count), fate);
  }
  text += ".";
  for (const std::string& error : counts.errors) text += "\n  " + error;
  return text;
}

}  // namespace adrank
