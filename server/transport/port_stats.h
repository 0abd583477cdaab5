// What one worker of the data port has counted. Only that worker writes; a scrape adds them up.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

#include "core/base/status.h"
#include "core/service/worker_stats.h"

namespace adrank {

struct DurationHistogram {
  static constexpr std::array<int64_t, 16> kBoundsNs = {
      1'000,   2'000,     5'000,     10'000,    20'000,     50'000,     100'000,    200'000,
      500'000, 1'000'000, 2'000'000, 5'000'000, 10'000'000, 20'000'000, 50'000'000, 100'000'000};

  void Add(std::chrono::nanoseconds duration) {
    const int64_t ns = duration.count();
    const auto* bound = std::ranges::find_if(kBoundsNs, [=](int64_t upper) { return ns <= upper; });
    buckets[bound - kBoundsNs.begin()].Add();
    sum_ns.Add(static_cast<double>(ns));
  }

  std::array<Counter, kBoundsNs.size() + 1> buckets;
  Counter sum_ns;
};

struct CallStats {
  static constexpr size_t kCodeCount = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;

  void Count(absl::StatusCode code) { codes[static_cast<size_t>(code)].Add(); }

  // How each call ended, whether or not it reached a handler.
  std::array<Counter, kCodeCount> codes;
  // Of the calls that did, from when the whole request had been read.
  DurationHistogram queued;
  DurationHistogram latency;
};

// Why the server refused a call without looking at its content.
enum Refusal : uint8_t { kShed, kOutOfBuffers, kTooLarge, kNotGrpc, kRefusalCount };
inline constexpr std::array<const char*, kRefusalCount> kRefusalNames = {"overload", "memory",
                                                                         "too_large", "protocol"};

// Why the server closed a connection that its client still wanted.
enum Drop : uint8_t { kOverLimit, kTimedOut, kHoarding, kBadHttp2, kBadTls, kDropCount };
inline constexpr std::array<const char*, kDropCount> kDropNames = {"limit", "timeout", "memory",
                                                                   "protocol", "tls"};

struct alignas(kCacheLineBytes) PortStats {
  std::array<CallStats, kRpcCount> calls;
  std::array<Counter, kRefusalCount> refusals;
  std::array<Counter, kDropCount> drops;
  Counter accepted;
  Counter connections;     // Goes down as well as up.
  Counter buffered_bytes;  // So does this.
};

}  // namespace adrank
