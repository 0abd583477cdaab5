// Sends gRPC calls to a loopback port. It sits directly on nghttp2, because a gRPC client costs
// more than the server does, and so could not saturate it from one core.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

struct LoadOptions {
  int port = 0;
  std::string path;
  double seconds = 1;
  int in_flight = 64;
  // Above 0, calls start on this schedule however slow the answers are, and a call's latency counts
  // from when it was due.
  double rate = 0;
};

struct LoadResult {
  double seconds = 0;  // Until the last answer.
  int64_t errors = 0;
  std::vector<double> latencies_us;  // Of the calls that succeeded.
};

// The five bytes that gRPC puts in front of a message, and the message.
std::string GrpcFrame(const std::string& message);

// Goes round `frames`, over one connection.
absl::StatusOr<LoadResult> GenerateLoad(const LoadOptions& options,
                                        std::span<const std::string> frames);

}  // namespace adrank
