// What /healthz and /readyz answer.
#pragma once

#include <chrono>
#include <span>

#include "server/telemetry/http_port.h"

namespace adrank {

// `silences` gives, by worker, the time since its event loop last turned. A stuck worker fails the
// probe, and is logged.
HttpReply Liveness(std::span<const std::chrono::nanoseconds> silences);

// The same, and it also fails once the server has been told to stop.
HttpReply Readiness(std::span<const std::chrono::nanoseconds> silences, bool serving);

}  // namespace adrank
