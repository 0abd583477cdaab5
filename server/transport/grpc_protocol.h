// The small formats of gRPC over HTTP/2, as its PROTOCOL-HTTP2 document gives them.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "server/transport/handler.h"

namespace adrank {

// Each message follows a prefix: one byte that says whether it is compressed, and four of length.
inline constexpr size_t kPrefixBytes = 5;
using Prefix = std::array<char, kPrefixBytes>;
uint32_t LengthIn(const Prefix& prefix);

// `framed` is kPrefixBytes of room and then a message. Fills in the prefix.
void WritePrefix(std::string& framed);

// A grpc-timeout, such as "50m". One of more than a year counts as a year.
std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text);

// The start of an error's message, short enough for the 8 KiB of trailers that clients accept.
std::string_view ShortMessage(const absl::Status& status);

// A message as the value of grpc-message.
std::string PercentEncoded(std::string_view message);

enum class Encoding : uint8_t { kIdentity, kGzip, kDeflate, kUnknown };
Encoding EncodingNamed(std::string_view name);

absl::Status MessageTooLarge(size_t limit);

// Stops with MessageTooLarge as soon as the result passes `limit`.
absl::StatusOr<std::string> Inflate(Encoding encoding, std::string_view compressed, size_t limit,
                                    GiveWay give_way);

}  // namespace adrank
