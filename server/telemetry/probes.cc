#include "server/telemetry/probes.h"

#include <spdlog/spdlog.h>

namespace adrank {
namespace {

// A loop turns many times a second, even when it is idle or overloaded.
constexpr std::chrono::seconds kStuckAfter(5);

}  // namespace

HttpReply Liveness(std::span<const std::chrono::nanoseconds> silences) {
  for (size_t worker = 0; worker < silences.size(); ++worker) {
    if (silences[worker] <= kStuckAfter) continue;
    const std::string fault =
        fmt::format("worker {} has been stuck for {} s", worker,
                    std::chrono::floor<std::chrono::seconds>(silences[worker]).count());
    spdlog::error("failing a probe: {}", fault);
    return {.ok = false, .body = fault + "\n"};
  }
  return {.body = "ok\n"};
}

HttpReply Readiness(std::span<const std::chrono::nanoseconds> silences, bool serving) {
  return serving ? Liveness(silences) : HttpReply{.ok = false, .body = "shutting down\n"};
}

}  // namespace adrank
