// Rank, RankBatch and Bill: pin a snapshot, ask core, count.
#pragma once

#include "core/biller.h"
#include "core/ranker.h"
#include "server/decision_log.h"
#include "server/handler.h"
#include "server/serving.h"
#include "server/worker_stats.h"

namespace adrank {

class AdHandler final : public Handler {
 public:
  // `reader` is this handler's index in `cell`. `sampler` may be null.
  AdHandler(ServingCell& cell, size_t reader, WorkerStats& stats, DecisionSampler* sampler)
      : cell_(cell), reader_(reader), stats_(stats), sampler_(sampler) {}

  grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) override;
  void CountExpired(Rpc rpc) override { stats_.rpcs[rpc].results[kExpired].Add(); }

 private:
  grpc::Status Dispatch(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way);
  absl::Status Rank(Rpc rpc, const Serving& serving, const v1::RankRequest& request,
                    v1::RankResponse& response);
  absl::Status RankBatch(const Serving& serving, const v1::RankBatchRequest& request,
                         v1::RankBatchResponse& response);
  absl::Status Bill(const Serving& serving, const v1::BillRequest& request,
                    v1::BillResponse& response, GiveWayFunction give_way);

  ServingCell& cell_;
  const size_t reader_;
  WorkerStats& stats_;
  DecisionSampler* sampler_;
  Ranker ranker_;
  Biller biller_;
  ReusedMessages<v1::RankRequest, v1::RankResponse> rank_;
  ReusedMessages<v1::RankBatchRequest, v1::RankBatchResponse> rank_batch_;
  ReusedMessages<v1::BillRequest, v1::BillResponse> bill_;
};

}  // namespace adrank
