#include "models/logs/byte_stream.h"

#include <fcntl.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <span>

#include "core/base/file.h"

namespace adrank {

class ByteStream::Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Takes what it can off the front of `input`, and fills the front of `output`, which it takes off
  // too. Returns false if the input is damaged.
  virtual bool Decode(std::string_view& input, std::span<char>& output) = 0;

  bool between_members() const { return between_members_; }

 protected:
  bool between_members_ = true;
};

namespace {

constexpr size_t kCompressedBlockBytes = 128 << 10;

class GzipDecoder final : public ByteStream::Decoder {
 public:
  // Adding 16 to the window's bits asks for gzip's header and checksum.
  GzipDecoder() { inflateInit2(&stream_, MAX_WBITS + 16); }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  bool Decode(std::string_view& input, std::span<char>& output) override {
    if (between_members_) {
      // Some writers pad a file to a whole block.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return true;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    between_members_ = result == Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END;
  }

 private:
  z_stream stream_ = {};
};

class ZstdDecoder final : public ByteStream::Decoder {
 public:
  // The largest window that `zstd --long` writes.
  ZstdDecoder() { ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, 31); }
  ~ZstdDecoder() override { ZSTD_freeDStream(stream_); }

  bool Decode(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer from = {input.data(), input.size(), 0};
    ZSTD_outBuffer to = {output.data(), output.size(), 0};
    const size_t wanted = ZSTD_decompressStream(stream_, &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    between_members_ = wanted == 0;
    return ZSTD_isError(wanted) == 0 && (from.pos > 0 || to.pos > 0);
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

std::unique_ptr<ByteStream::Decoder> DecoderFor(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return std::make_unique<GzipDecoder>();
  uint32_t magic = 0;
  std::memcpy(&magic, start.data(), std::min(start.size(), sizeof(magic)));
  if (magic == ZSTD_MAGICNUMBER ||
      (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return std::make_unique<ZstdDecoder>();
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ByteStream>> ByteStream::Open(const std::string& path,
                                                             std::string name) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError("read", name, errno);
  return std::make_unique<ByteStream>(descriptor, std::move(name));
}

ByteStream::ByteStream(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)) {}

ByteStream::~ByteStream() { close(descriptor_); }

absl::StatusOr<bool> ByteStream::Append(size_t count, std::string& buffer) {
  if (decoder_ != nullptr) return AppendDecoded(count, buffer);
  const bool first = stored_offset_ == 0;
  const size_t start = buffer.size();
  ADRANK_ASSIGN_OR_RETURN(const bool more, AppendStored(count, buffer));
  if (first) decoder_ = DecoderFor(std::string_view(buffer).substr(start));
  if (decoder_ == nullptr) return more;
  unread_ = compressed_ = buffer.substr(start);
  buffer.resize(start);
  return AppendDecoded(count, buffer);
}

absl::StatusOr<bool> ByteStream::AppendStored(size_t count, std::string& buffer) {
  const size_t start = buffer.size();
  buffer.resize(start + count);
  size_t filled = 0;
  while (filled < count) {
    const ssize_t got = read(descriptor_, &buffer[start + filled], count - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return FileError("read", name_, errno);
    filled += std::max<ssize_t>(got, 0);
  }
  buffer.resize(start + filled);
  stored_offset_ += static_cast<int64_t>(filled);
  return filled == count;
}

absl::StatusOr<bool> ByteStream::AppendDecoded(size_t count, std::string& buffer) {
  buffer.resize(buffer.size() + count);
  std::span<char> output = std::span(buffer).last(count);
  while (!output.empty()) {
    if (unread_.empty()) {
      compressed_.clear();
      ADRANK_RETURN_IF_ERROR(AppendStored(kCompressedBlockBytes, compressed_).status());
      unread_ = compressed_;
      if (unread_.empty() && decoder_->between_members()) break;
    }
    if (!decoder_->Decode(unread_, output)) {
      return absl::DataLossError(fmt::format(
          "{}: the archive is truncated or damaged, or has other data after it; copy it again",
          name_));
    }
  }
  buffer.resize(buffer.size() - output.size());
  return output.empty();
}

}  // namespace adrank
