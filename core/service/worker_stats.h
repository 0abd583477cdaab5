// What one thread has counted. Only that thread writes; a scrape adds the threads up.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/snapshot_cell.h"

namespace adrank {

// With one writer, a plain load and store will do: no locked instruction, and no shared line.
class Counter {
 public:
  void Add(double amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  double value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<double> value_ = 0;
};

enum Rpc : uint8_t { kRank, kRankBatch, kBill, kRpcCount };

struct RpcStats {
  Counter item_errors;  // Auctions of a batch, or clicks, that failed alone.
  Counter unknown_apps;
};

struct alignas(kCacheLineBytes) PolicyStats {
  Counter auctions;
  Counter unfilled_auctions;
  Counter slots;
  Counter changed_slots;
  Counter top_ecpi_micros;
  Counter ecpi_given_up_micros;
  Counter top_hides;
  Counter hides_avoided;
  Counter paid_micros;
  // These two are of the auctions that were also run under MAX_REVENUE.
  Counter sampled_paid_micros;
  Counter sampled_max_revenue_paid_micros;
  std::array<Counter, v1::PriceBasis_ARRAYSIZE> winners;
};

struct alignas(kCacheLineBytes) AppStats {
  std::array<Counter, v1::Verdict_ARRAYSIZE> clicks;
  Counter charged_micros;
  Counter discounted_micros;
  Counter negative_dwells;
};

struct UnknownFeatureStats {
  Counter names;
  Counter values;
};

struct alignas(kCacheLineBytes) WorkerStats {
  WorkerStats(size_t policy_series, size_t app_series)
      : policies(policy_series), apps(app_series) {}

  std::array<RpcStats, kRpcCount> rpcs;
  std::array<Counter, v1::RejectReason_ARRAYSIZE> rejected;
  Counter known_ads;
  Counter unknown_ads;
  UnknownFeatureStats unknown_user_features;
  UnknownFeatureStats unknown_ad_features;
  Counter decisions_dropped;
  std::vector<PolicyStats> policies;  // By series; see SeriesNames.
  std::vector<AppStats> apps;
};

}  // namespace adrank
