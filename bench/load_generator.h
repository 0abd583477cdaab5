// Sends gRPC calls to a loopback port. It sits directly on nghttp2, because a gRPC client costs
// more than the server does, and so could not saturate it from one core.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace adrank {

// One kind of call, on connections of its own.
struct Traffic {
  std::string path;
  std::vector<std::string> frames;  // It goes round them.
  int connections = 1;
  int in_flight = 64;  // On each connection.
  // Above 0, calls start on this schedule however slow the answers are, and a call's latency counts
  // from when it was due.
  double rate = 0;
  // Above 0, each call has this deadline. As in a gRPC client, a call waits for a free stream,
  // tells the server how long it has left, and is reset when that runs out.
  double timeout_ms = 0;
};

struct LoadResult {
  double seconds = 0;                // Until the last answer.
  std::vector<double> latencies_us;  // Of the calls that succeeded.
  int64_t failed = 0;                // Sent, and then refused or given up.
  int64_t unsent = 0;                // Out of time before a stream was free.
};

// The five bytes that gRPC puts in front of a message, and the message.
std::string GrpcFrame(const std::string& message);

// Sends all of `traffic` at once, and returns the results of the first.
absl::StatusOr<LoadResult> GenerateLoad(int port, double seconds, std::span<const Traffic> traffic);

}  // namespace adrank
