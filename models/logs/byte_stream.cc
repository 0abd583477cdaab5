#include "models/logs/byte_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

namespace adrank {
namespace {

absl::Status Damaged() { return Invalid("the archive is truncated or damaged; copy it again"); }

bool IsZstd(std::string_view start) {
  uint32_t magic = 0;
  std::memcpy(&magic, start.data(), std::min(start.size(), sizeof(magic)));
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ByteStream>> ByteStream::Open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return Invalid("cannot read it: {}", std::generic_category().message(errno));
  return std::make_unique<ByteStream>(descriptor);
}

ByteStream::ByteStream(int descriptor) : file_(gzdopen(descriptor, "rb")) {
  gzbuffer(file_, 64 << 10);
}

ByteStream::~ByteStream() {
  gzclose(file_);
  ZSTD_freeDStream(zstd_);
}

absl::StatusOr<bool> ByteStream::Append(size_t count, std::string& buffer) {
  if (zstd_ != nullptr) return AppendFromZstd(count, buffer);
  const size_t start = buffer.size();
  ADRANK_ASSIGN_OR_RETURN(const bool more, AppendStored(count, buffer));
  if (std::exchange(started_, true) || !IsZstd(std::string_view(buffer).substr(start))) return more;
  zstd_ = ZSTD_createDStream();
  ZSTD_DCtx_setParameter(zstd_, ZSTD_d_windowLogMax, 31);  // As `zstd --long` writes.
  compressed_ = buffer.substr(start);
  buffer.resize(start);
  return AppendFromZstd(count, buffer);
}

absl::StatusOr<bool> ByteStream::AppendStored(size_t count, std::string& buffer) {
  const size_t start = buffer.size();
  buffer.resize(start + count);
  const size_t got = gzfread(&buffer[start], 1, count, file_);
  buffer.resize(start + got);
  int error = Z_OK;
  gzerror(file_, &error);
  if (error == Z_ERRNO)
    return Invalid("cannot read it: {}", std::generic_category().message(errno));
  if (error != Z_OK) return Damaged();
  return got == count;
}

absl::StatusOr<bool> ByteStream::AppendFromZstd(size_t count, std::string& buffer) {
  const size_t start = buffer.size();
  buffer.resize(start + count);
  ZSTD_outBuffer output = {&buffer[start], count, 0};
  while (output.pos < count) {
    if (compressed_used_ == compressed_.size()) {
      compressed_.clear();
      compressed_used_ = 0;
      ADRANK_RETURN_IF_ERROR(AppendStored(ZSTD_DStreamInSize(), compressed_).status());
      if (compressed_.empty() && !inside_frame_) break;
    }
    ZSTD_inBuffer input = {compressed_.data(), compressed_.size(), compressed_used_};
    const size_t before = output.pos;
    const size_t wanted = ZSTD_decompressStream(zstd_, &output, &input);
    if (ZSTD_isError(wanted) != 0 || (compressed_.empty() && output.pos == before))
      return Damaged();
    compressed_used_ = input.pos;
    inside_frame_ = wanted != 0;
  }
  buffer.resize(start + output.pos);
  return output.pos == count;
}

}  // namespace adrank
