// The metrics of the data port: its calls, its connections and its workers.
#include <array>
#include <limits>

#include "server/telemetry/metrics_page.h"
#include "server/transport/data_port.h"

namespace adrank {
namespace {

using absl::StatusCode;

constexpr std::array<const char*, kRpcCount> kRpcNames = {"Rank", "RankBatch", "Bill"};
// All that a call of AdService can end with.
constexpr std::array kCodes = {StatusCode::kOk,
                               StatusCode::kCancelled,
                               StatusCode::kInvalidArgument,
                               StatusCode::kDeadlineExceeded,
                               StatusCode::kResourceExhausted,
                               StatusCode::kUnimplemented,
                               StatusCode::kInternal};

// The sum over the workers of the counter that `pick` points to.
template <typename Pick>
double Sum(const DataPort& port, Pick pick) {
  double sum = 0;
  for (const PortStats& stats : port.stats()) sum += pick(stats)->value();
  return sum;
}

void AddDurations(Page& page, const DataPort& port, DurationHistogram CallStats::* which) {
  constexpr auto& kBounds = DurationHistogram::kBoundsNs;
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    prometheus::ClientMetric::Histogram histogram;
    for (size_t i = 0; i <= kBounds.size(); ++i) {
      histogram.sample_count += static_cast<uint64_t>(
          Sum(port, [&](auto& stats) { return &(stats.calls[rpc].*which).buckets[i]; }));
      histogram.bucket.push_back(
          {histogram.sample_count, i < kBounds.size() ? static_cast<double>(kBounds[i]) / 1e9
                                                      : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum =
        Sum(port, [&](auto& stats) { return &(stats.calls[rpc].*which).sum_ns; }) / 1e9;
    page.AddHistogram(std::move(histogram), {{"rpc", kRpcNames[rpc]}});
  }
}

void AddRequests(Page& page, const DataPort& port) {
  page.Family("adrank_requests_total", "Calls that have ended, by method and gRPC status code.");
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    for (const StatusCode code : kCodes) {
      const auto index = static_cast<size_t>(code);
      page.Add(Sum(port, [&](auto& stats) { return &stats.calls[rpc].codes[index]; }),
               {{"rpc", kRpcNames[rpc]}, {"code", absl::StatusCodeToString(code)}});
    }
  }
  page.Family("adrank_request_duration_seconds",
              "Time from reading a whole request to having its reply, with the wait for its turn.");
  AddDurations(page, port, &CallStats::latency);
  page.Family("adrank_request_queued_seconds", "That wait alone.");
  AddDurations(page, port, &CallStats::queued);
  page.Family("adrank_refused_calls_total",
              "Calls refused for something other than their content.");
  for (size_t cause = 0; cause < kRefusalCount; ++cause) {
    page.Add(Sum(port, [&](auto& stats) { return &stats.refusals[cause]; }),
             {{"cause", kRefusalNames[cause]}});
  }

  const auto by_rpc = [&](const char* name, Counter RpcStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.rpcs[rpc].*counter); }),
               {{"rpc", kRpcNames[rpc]}});
    }
  };
  by_rpc("adrank_item_errors_total", &RpcStats::item_errors,
         "Auctions of a batch, and clicks, that failed alone in a call that succeeded.");
  by_rpc("adrank_unknown_apps_total", &RpcStats::unknown_apps,
         "Auctions and clicks whose app is not in the model.");
}

void AddConnections(Page& page, const DataPort& port) {
  page.Family("adrank_connections", "Open connections of the data port, by worker.");
  int worker = 0;
  for (const PortStats& stats : port.stats()) {
    page.Add(stats.connections.value(), {{"worker", std::to_string(worker++)}});
  }
  page.Family("adrank_connections_limit", "How many the workers may have together.")
      .Add(port.connection_limit());
  page.Family("adrank_accepted_connections_total", "Connections accepted.")
      .Add(Sum(port, [](auto& stats) { return &stats.accepted; }));
  page.Family("adrank_accept_failures_total", "Failures to accept one, as for lack of descriptors.")
      .Add(static_cast<double>(port.accept_failures()));
  page.Family("adrank_dropped_connections_total", "Connections that the server cut off.");
  for (size_t cause = 0; cause < kDropCount; ++cause) {
    page.Add(Sum(port, [&](auto& stats) { return &stats.drops[cause]; }),
             {{"cause", kDropNames[cause]}});
  }
  page.Family("adrank_buffered_bytes", "Memory held by calls that wait, and by unread replies.")
      .Add(Sum(port, [](auto& stats) { return &stats.buffered_bytes; }));
}

}  // namespace

void AddCalls(Page& page, const DataPort& port) {
  AddRequests(page, port);
  // The library does not show its connections.
  if (port.connection_limit() > 0) AddConnections(page, port);
  page.Family("adrank_worker_busy_seconds_total",
              "A worker's CPU time, with the kernel's. At a rate of 1 it is saturated.");
  int worker = 0;
  for (const double seconds : port.BusySeconds()) {
    page.Add(seconds, {{"worker", std::to_string(worker++)}});
  }
  page.Family("adrank_worker_silence_seconds",
              "Time since a worker's loop ran its heartbeat, which it does every second.");
  worker = 0;
  for (const std::chrono::duration<double> silence : port.Silences()) {
    page.Add(silence.count(), {{"worker", std::to_string(worker++)}});
  }
}

}  // namespace adrank
