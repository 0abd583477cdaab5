// The metrics of calls: how many, how they ended and how long they took.
#include <array>
#include <limits>

#include "server/telemetry/metrics_page.h"

namespace adrank {
namespace {

constexpr std::array<const char*, kRpcCount> kRpcNames = {"Rank", "RankBatch", "Bill"};
constexpr std::array<const char*, kRpcResultCount> kResultNames = {"OK", "INVALID_ARGUMENT",
                                                                   "DEADLINE_EXCEEDED"};

}  // namespace

void AddCalls(Page& page) {
  page.Family("adrank_requests_total", "Calls handled, by method and gRPC status code.");
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    for (size_t result = 0; result < kRpcResultCount; ++result) {
      page.Add(page.Sum([&](auto& stats) { return &stats.rpcs[rpc].results[result]; }),
               {{"rpc", kRpcNames[rpc]}, {"code", kResultNames[result]}});
    }
  }
  page.Family("adrank_request_duration_seconds",
              "Time to parse, answer and serialize a call. Waiting and the network are not in it.");
  for (size_t rpc = 0; rpc < kRpcCount; ++rpc) {
    prometheus::ClientMetric::Histogram histogram;
    for (size_t i = 0; i <= kLatencyBoundsNs.size(); ++i) {
      histogram.sample_count += static_cast<uint64_t>(
          page.Sum([&](auto& stats) { return &stats.rpcs[rpc].latency_buckets[i]; }));
      histogram.bucket.push_back(
          {histogram.sample_count, i < kLatencyBoundsNs.size()
                                       ? static_cast<double>(kLatencyBoundsNs[i]) / 1e9
                                       : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum = page.Sum([&](auto& stats) { return &stats.rpcs[rpc].latency_ns; }) / 1e9;
    page.AddHistogram(std::move(histogram), {{"rpc", kRpcNames[rpc]}});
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

}  // namespace adrank
