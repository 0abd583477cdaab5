#include "models/logs/log_writer.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "models/logs/duckdb.h"
#include "models/logs/scratch_file.h"
#include "models/logs/sql.h"

namespace adrank {

class LogWriter::Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // `last` comes once, at the end. Only that call's status is looked at.
  virtual absl::Status Encode(std::string_view bytes, bool last, AtomicFile& file) = 0;
};

namespace {

constexpr size_t kBlockBytes = 128 << 10;

class GzipEncoder final : public LogWriter::Encoder {
 public:
  // Adding 16 to the window's bits asks for gzip's header and checksum. The level is the fastest,
  // since this runs on one thread while all the others bill.
  GzipEncoder() {
    deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
                 Z_DEFAULT_STRATEGY);
  }
  ~GzipEncoder() override { deflateEnd(&stream_); }

  absl::Status Encode(std::string_view bytes, bool last, AtomicFile& file) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    int result = Z_OK;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = block_.size();
      result = deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH);
      file.Write({block_.data(), block_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
    return result == Z_STREAM_END ? absl::OkStatus() : absl::InternalError("zlib failed");
  }

 private:
  z_stream stream_ = {};
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
};

class ZstdEncoder final : public LogWriter::Encoder {
 public:
  ZstdEncoder() { ZSTD_CCtx_setParameter(stream_, ZSTD_c_checksumFlag, 1); }
  ~ZstdEncoder() override { ZSTD_freeCStream(stream_); }

  absl::Status Encode(std::string_view bytes, bool last, AtomicFile& file) override {
    ZSTD_inBuffer input = {bytes.data(), bytes.size(), 0};
    for (bool more = true; more && !failed_;) {
      ZSTD_outBuffer output = {block_.data(), block_.size(), 0};
      const size_t left =
          ZSTD_compressStream2(stream_, &output, &input, last ? ZSTD_e_end : ZSTD_e_continue);
      file.Write({block_.data(), output.pos});
      failed_ = ZSTD_isError(left) != 0;
      more = last ? left != 0 : input.pos < input.size;
    }
    return failed_ ? absl::InternalError("zstd failed") : absl::OkStatus();
  }

 private:
  ZSTD_CStream* stream_ = ZSTD_createCStream();
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
  bool failed_ = false;
};

// Collects the CSV under TMPDIR, and has DuckDB convert it at the end.
class ParquetEncoder final : public LogWriter::Encoder {
 public:
  ParquetEncoder(ScratchFile csv, std::string name, const LogWriter::ColumnTypes& types)
      : csv_(std::move(csv)), name_(std::move(name)) {
    for (const auto& [column, type] : types) {
      types_.push_back(fmt::format("{}: {}", SqlString(column), SqlString(type)));
    }
  }

  absl::Status Encode(std::string_view bytes, bool last, AtomicFile& file) override {
    status_.Update(csv_.Write(bytes));
    if (!last || !status_.ok()) return status_;
    const std::string sql = fmt::format(
        "FROM read_csv({}, header = true, delim = ',', quote = '\"', escape = '\"', skip = 0, "
        "comment = '', all_varchar = true, types = {{{}}})",
        SqlString(csv_.path()), fmt::join(types_, ", "));
    ADRANK_ASSIGN_OR_RETURN(const auto query, DuckDbQuery::Start(sql, "parquet", name_));
    for (bool more = true; more;) {
      std::string block;
      ADRANK_ASSIGN_OR_RETURN(more, query->Append(kBlockBytes, block));
      file.Write(block);
    }
    return absl::OkStatus();
  }

 private:
  ScratchFile csv_;
  std::string name_;
  std::vector<std::string> types_;
  absl::Status status_;
};

std::string EndingOf(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// The ending that says what is in the file once it is unpacked.
std::string FormatOf(const std::filesystem::path& path) {
  const std::string ending = EndingOf(path);
  return ending == ".gz" || ending == ".zst" ? EndingOf(path.stem()) : ending;
}

bool IsAmong(const std::string& ending, std::initializer_list<std::string_view> endings) {
  return std::ranges::count(endings, ending) > 0;
}

bool IsBinary(const std::string& format) {
  return IsAmong(format, {".parquet", ".avro", ".orc", ".xlsx", ".xls", ".zip", ".bz2", ".xz",
                          ".lz4", ".snappy", ".gzip", ".zstd"});
}

}  // namespace

absl::StatusOr<LogWriter> LogWriter::Create(const std::string& path) {
  if (IsBinary(FormatOf(path))) {
    return Invalid("{} would not be a {} file: this writes text, compressed for .gz or .zst", path,
                   FormatOf(path));
  }
  ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  std::unique_ptr<Encoder> encoder;
  if (EndingOf(path) == ".gz") encoder = std::make_unique<GzipEncoder>();
  if (EndingOf(path) == ".zst") encoder = std::make_unique<ZstdEncoder>();
  return LogWriter(std::move(file), std::move(encoder));
}

absl::StatusOr<LogWriter> LogWriter::CreateCsv(const std::string& path, const ColumnTypes& types) {
  if (EndingOf(path) == ".parquet") {
    ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
    ADRANK_ASSIGN_OR_RETURN(ScratchFile csv, ScratchFile::Create());
    return LogWriter(std::move(file),
                     std::make_unique<ParquetEncoder>(std::move(csv), path, types));
  }
  ADRANK_RETURN_IF_ERROR(CheckCsvName(path, /*or_parquet=*/true));
  return Create(path);
}

absl::Status LogWriter::CheckCsvName(const std::string& path, bool or_parquet) {
  const std::string format = FormatOf(path);
  if ((or_parquet && EndingOf(path) == ".parquet") ||
      !(IsBinary(format) || IsAmong(format, {".json", ".jsonl", ".ndjson", ".tsv"}))) {
    return absl::OkStatus();
  }
  return Invalid("{} would not be a {} file; end the name in .csv, .csv.gz{}", path, format,
                 or_parquet ? ", .csv.zst or .parquet" : " or .csv.zst");
}

LogWriter::LogWriter(AtomicFile file, std::unique_ptr<Encoder> encoder)
    : file_(std::move(file)), encoder_(std::move(encoder)) {}
LogWriter::LogWriter(LogWriter&& other) noexcept = default;
LogWriter::~LogWriter() = default;

void LogWriter::Write(std::string_view bytes) {
  if (encoder_ == nullptr) return file_.Write(bytes);
  encoder_->Encode(bytes, /*last=*/false, file_).IgnoreError();
}

absl::Status LogWriter::Commit() {
  if (encoder_ != nullptr) ADRANK_RETURN_IF_ERROR(encoder_->Encode("", /*last=*/true, file_));
  return file_.Commit();
}

}  // namespace adrank
