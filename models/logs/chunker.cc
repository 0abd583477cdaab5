#include "models/logs/chunker.h"

#include <algorithm>

namespace adrank {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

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

absl::Status TooLong(const std::string& name, int64_t line) {
  return Invalid("{}:{}: the row is past the limit of 1 MiB", name, line);
}

}  // namespace

Chunker::Chunker(std::span<const LogFile> files, const Schema& schema, const LogOptions& options)
    : files_(files), schema_(schema), options_(options) {
  for (const LogFile& file : files) total_bytes_ += file.size;
}

absl::StatusOr<bool> Chunker::Next(Chunk& chunk) {
  while (!more_ && pending_.empty()) {
    if (files_.empty()) return false;
    bytes_before_ += std::exchange(open_bytes_, 0);
    stream_ = nullptr;
    query_ = nullptr;
    copy_ = nullptr;
    ADRANK_RETURN_IF_ERROR(files_.front().is_parquet ? OpenParquet() : OpenText());
  }
  size_t settled = 0;
  while (more_) {
    if (pending_.size() >= kChunkBytes) {
      settled = RecordReader::SettledLength(pending_, layout_->dialect);
      if (settled > 0) break;
      // A quote is given up after the limit, so by now even the first line has no end.
      if (pending_.size() > 2 * kMaxRecordBytes) return TooLong(layout_->file_name, line_);
    }
    ADRANK_RETURN_IF_ERROR(Fill());
  }
  chunk.text = std::exchange(pending_, more_ ? pending_.substr(settled) : "");
  if (more_) chunk.text.resize(settled);
  chunk.layout = layout_;
  chunk.first_line = line_;
  line_ += CountLines(chunk.text, layout_->dialect.newline);
  if (total_bytes_ > 0 && stream_ != nullptr) {
    chunk.share_read = static_cast<double>(bytes_before_ + stream_->stored_offset()) /
                       static_cast<double>(total_bytes_);
  }
  return true;
}

absl::Status Chunker::OpenText() {
  const LogFile& file = files_.front();
  files_ = files_.subspan(1);
  open_bytes_ = file.size;
  const bool copied = file.pipe != nullptr && file.pipe->copy;
  ADRANK_ASSIGN_OR_RETURN(
      stream_, ByteStream::Open(copied ? file.pipe->copy->path() : file.path, file.name));
  ADRANK_ASSIGN_OR_RETURN(const std::string_view head, ReadHead(file.name));
  // Spark writes an empty file for an empty partition.
  if (head.empty() && file.in_folder) return absl::OkStatus();
  ADRANK_ASSIGN_OR_RETURN(Layout layout, DetectLayout(head, file, schema_, options_));
  if (file.pipe != nullptr && !copied) ADRANK_RETURN_IF_ERROR(CopyIfReadAgain(*file.pipe, layout));
  Begin(std::move(layout));
  return absl::OkStatus();
}

absl::Status Chunker::OpenParquet() {
  if (tables_.empty()) {
    const std::span<const LogFile> run(files_.begin(),
                                       std::ranges::find_if_not(files_, &LogFile::is_parquet));
    ADRANK_ASSIGN_OR_RETURN(const auto tables, PlanParquet(run, schema_, options_));
    tables_.assign(tables.begin(), tables.end());
  }
  const ParquetTable table = std::move(tables_.front());
  tables_.pop_front();
  for (const LogFile& file : files_.first(table.file_count)) open_bytes_ += file.size;
  files_ = files_.subspan(table.file_count);

  ADRANK_ASSIGN_OR_RETURN(query_, DuckDbQuery::Start(table.query, "csv", table.name));
  ADRANK_ASSIGN_OR_RETURN(const std::string_view head, ReadHead(table.name));
  Dialect dialect = {.quotes = Quotes::kDoubled};
  RecordReader reader(head, dialect);
  const Record& header = reader.Next();
  dialect.field_count = header.fields.size();
  Layout layout = {
      MatchColumns({header.fields.begin(), header.fields.end()}, {}, schema_, options_.columns),
      table.name + ", as duckdb gives it", dialect, ""};
  layout.similar = table.similar_columns;
  layout.header_bytes = reader.offset();
  layout.header_lines = header.lines;
  layout.typed_numbers = true;
  Begin(std::move(layout));
  return absl::OkStatus();
}

// Reads far enough to hold a header of the greatest length, and returns the whole lines of that.
absl::StatusOr<std::string_view> Chunker::ReadHead(const std::string& name) {
  more_ = true;
  while (more_ && pending_.size() <= kMaxRecordBytes) ADRANK_RETURN_IF_ERROR(Fill());
  const size_t length = more_ ? pending_.find_last_of("\r\n") + 1 : pending_.size();
  if (more_ && length == 0) return TooLong(name, 1);
  return std::string_view(pending_).substr(0, length);
}

absl::Status Chunker::CopyIfReadAgain(Pipe& pipe, const Layout& layout) {
  // Any later line of JSON may be the first with an id. And repeats in another file of the log make
  // for a second read of this one too.
  const bool alone = layout_ == nullptr && files_.empty();
  const bool may_repeat = std::ranges::any_of(schema_.event_ids, [&](int column) {
    return layout.positions[column] != kAbsent || layout.dialect.json || !alone;
  });
  if (!pipe.rereadable && !may_repeat) return absl::OkStatus();
  ADRANK_ASSIGN_OR_RETURN(ScratchFile copy, ScratchFile::Create());
  copy_ = &pipe.copy.emplace(std::move(copy));
  return copy_->Write(pending_);
}

void Chunker::Begin(Layout layout) {
  layout.lines_before = layout_ != nullptr ? layout_->lines_before + line_ : 0;
  pending_.erase(0, layout.header_bytes);
  line_ = layout.header_lines + 1;
  layout_ = std::make_shared<Layout>(std::move(layout));
}

absl::Status Chunker::Fill() {
  const size_t start = pending_.size();
  ADRANK_ASSIGN_OR_RETURN(more_, query_ != nullptr ? query_->Append(kChunkBytes, pending_)
                                                   : stream_->Append(kChunkBytes, pending_));
  return copy_ != nullptr ? copy_->Write(std::string_view(pending_).substr(start))
                          : absl::OkStatus();
}

}  // namespace adrank
