// The bytes of a file, a pipe or a program's output, with gzip or zstd taken off.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/status.h"

namespace adrank {

// Every byte of an archive must belong to a whole, sound member. Hence it calls zlib's inflate and
// libzstd itself: gzread ignores whatever follows a member unless that starts like another, and
// libarchive does not check a gzip file's CRC.
class ByteStream {
 public:
  class Decoder;

  // "-" is standard input. `name` is for messages.
  static absl::StatusOr<std::unique_ptr<ByteStream>> Open(const std::string& path,
                                                          std::string name);

  // Takes over `descriptor`.
  ByteStream(int descriptor, std::string name);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // Appends `count` bytes to `buffer`, or fewer at the end. Returns whether there may be more. The
  // first `count` is at least 4. A damaged archive is DataLoss.
  absl::StatusOr<bool> Append(size_t count, std::string& buffer);

  // How far into the stored file it has come.
  int64_t stored_offset() const { return stored_offset_; }

 private:
  absl::StatusOr<bool> AppendStored(size_t count, std::string& buffer);
  absl::StatusOr<bool> AppendDecoded(size_t count, std::string& buffer);

  int descriptor_;
  std::string name_;
  int64_t stored_offset_ = 0;
  std::unique_ptr<Decoder> decoder_;  // Null for plain text.
  std::string compressed_;
  std::string_view unread_;  // The end of compressed_.
};

}  // namespace adrank
