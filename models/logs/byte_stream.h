// The bytes of a file, a pipe or a program's output, with gzip or zstd taken off.
#pragma once

#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/status.h"

namespace adrank {

// It uses zlib and libzstd directly: libarchive does not check a gzip file's CRC, and so hands on
// damaged numbers without a word.
class ByteStream {
 public:
  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<ByteStream>> Open(const std::string& path);

  // Takes over `descriptor`.
  explicit ByteStream(int descriptor);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // Appends `count` bytes to `buffer`, or fewer at the end. Returns whether there may be more.
  absl::StatusOr<bool> Append(size_t count, std::string& buffer);

  // How far into the stored file it has come.
  int64_t stored_offset() const { return gzoffset(file_); }

 private:
  absl::StatusOr<bool> AppendStored(size_t count, std::string& buffer);
  absl::StatusOr<bool> AppendFromZstd(size_t count, std::string& buffer);

  gzFile file_;  // Passes through what is not gzip.
  bool started_ = false;
  ZSTD_DStream* zstd_ = nullptr;
  std::string compressed_;
  size_t compressed_used_ = 0;
  bool inside_frame_ = false;
};

}  // namespace adrank
