#include "server/transport/grpc_protocol.h"

#include <absl/cleanup/cleanup.h>
#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#define ZLIB_CONST
#include <zlib.h>

namespace adrank {

using namespace std::chrono_literals;

uint32_t LengthIn(const Prefix& prefix) {
  uint32_t length = 0;
  std::memcpy(&length, &prefix[1], sizeof(length));
  return ntohl(length);
}

void WritePrefix(std::string& framed) {
  const uint32_t length = htonl(framed.size() - kPrefixBytes);
  framed[0] = 0;
  std::memcpy(&framed[1], &length, sizeof(length));
}

std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text) {
  constexpr size_t kMostDigits = 8;
  constexpr std::string_view kUnitLetters = "numSMH";
  constexpr std::array<std::chrono::nanoseconds, 6> kUnits = {1ns, 1us, 1ms, 1s, 1min, 1h};
  if (text.size() < 2 || text.size() > kMostDigits + 1) return std::nullopt;
  uint32_t count = 0;
  const size_t unit = kUnitLetters.find(text.back());
  if (unit == std::string_view::npos ||
      std::from_chars(&text.front(), &text.back(), count).ptr != &text.back()) {
    return std::nullopt;
  }
  return kUnits[unit] * std::min<int64_t>(count, std::chrono::years(1) / kUnits[unit]);
}

std::string_view ShortMessage(const absl::Status& status) {
  // Each byte can take three when it is encoded.
  constexpr size_t kMostBytes = 2000;
  const std::string_view message(status.message().data(), status.message().size());
  size_t size = std::min(message.size(), kMostBytes);
  // The later bytes of a UTF-8 character start with the bits 10.
  while (size > 0 && size < message.size() && (message[size] & 0xc0) == 0x80) --size;
  return message.substr(0, size);
}

std::string PercentEncoded(std::string_view message) {
  std::string encoded;
  encoded.reserve(message.size());
  for (const char& c : message) {
    // HTTP/2 allows no space at either end of a value.
    const bool inner_space = c == ' ' && &c != &message.front() && &c != &message.back();
    if ((c > ' ' && c <= '~' && c != '%') || inner_space) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

Encoding EncodingNamed(std::string_view name) {
  if (name == "identity") return Encoding::kIdentity;
  if (name == "gzip") return Encoding::kGzip;
  return name == "deflate" ? Encoding::kDeflate : Encoding::kUnknown;
}

absl::Status MessageTooLarge(size_t limit) {
  return absl::ResourceExhaustedError(
      fmt::format("the message is larger than the limit of {} bytes", limit));
}

absl::StatusOr<std::string> Inflate(Encoding encoding, std::string_view compressed, size_t limit,
                                    GiveWay give_way) {
  // Inflating this much, in or out, takes up to 100 microseconds.
  constexpr size_t kStepBytes = 16 << 10;
  // Added to the size of the window, it tells zlib to expect gzip's header and not its own.
  constexpr int kGzipHeader = 16;
  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + (encoding == Encoding::kGzip ? kGzipHeader : 0)) != Z_OK) {
    return absl::ResourceExhaustedError("there is no memory to decompress the message");
  }
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  std::string message;
  int result = Z_OK;
  while (result == Z_OK) {
    ADRANK_RETURN_IF_ERROR(give_way());
    message.resize(std::min(stream.total_out + kStepBytes, limit + 1));
    stream.next_out = reinterpret_cast<Bytef*>(message.data() + stream.total_out);
    stream.avail_out = message.size() - stream.total_out;
    stream.avail_in = std::min(kStepBytes, compressed.size() - stream.total_in);
    result = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > limit) return MessageTooLarge(limit);
  }
  if (result != Z_STREAM_END || stream.total_in != compressed.size()) {
    return absl::InternalError("the message cannot be decompressed");
  }
  message.resize(stream.total_out);
  return message;
}

}  // namespace adrank
