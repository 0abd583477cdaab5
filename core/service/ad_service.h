// Rank, RankBatch and Bill from messages to messages, with their counters. It knows no transport.
#pragma once

#include <random>
#include <string_view>

#include "core/bill/biller.h"
#include "core/service/ranker.h"
#include "core/service/serving.h"
#include "core/service/worker_stats.h"

namespace adrank {

// Sees each auction that succeeded, on the thread that ran it, and must not block.
class AuctionObserver {
 public:
  virtual ~AuctionObserver() = default;

  // Returns false if it wanted the auction but had no room for it.
  virtual bool Observe(const v1::RankRequest& request, const v1::RankResponse& response,
                       const Settings& settings) = 0;
};

// One per thread, reused. A response is empty on entry, and an error is the status of the whole
// call. The transport counts calls and their latency; what is inside a call is counted here.
class AdService {
 public:
  // `stats` and `observer`, which may be null, outlive the service.
  AdService(WorkerStats& stats, AuctionObserver* observer) : stats_(stats), observer_(observer) {}

  absl::Status Rank(const Serving& serving, const v1::RankRequest& request,
                    v1::RankResponse& response);
  absl::Status RankBatch(const Serving& serving, const v1::RankBatchRequest& request,
                         v1::RankBatchResponse& response);
  absl::Status Bill(const Serving& serving, const v1::BillRequest& request,
                    v1::BillResponse& response);

  // One auction of a batch, and one click of a Bill, for a transport that answers other calls
  // between them. An item that fails has its error in its response.
  void RankItem(const Serving& serving, const v1::RankRequest& request, v1::RankResponse& response);
  void BillItem(const Serving& serving, std::string_view policy, const v1::Click& click,
                v1::Charge& charge);

  // For such a transport too: see Ranker::set_pause.
  void set_pause(std::function<void()> pause) { ranker_.set_pause(std::move(pause)); }

 private:
  absl::Status RankAndCount(Rpc rpc, const Serving& serving, const v1::RankRequest& request,
                            v1::RankResponse& response);
  void CountSlots(const v1::RankRequest& request, PolicyStats& policy);

  WorkerStats& stats_;
  AuctionObserver* observer_;
  Ranker ranker_;
  Biller biller_;
  std::minstd_rand random_;
  int until_comparison_ = 0;
};

}  // namespace adrank
