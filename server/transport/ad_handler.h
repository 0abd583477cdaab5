// Rank, RankBatch and Bill: pin a snapshot, ask core, count.
#pragma once

#include "core/service/ad_service.h"
#include "server/transport/handler.h"

namespace adrank {

class AdHandler final : public Handler {
 public:
  // `reader` is this handler's index in `cell`. `observer` may be null.
  AdHandler(ServingCell& cell, size_t reader, WorkerStats& stats, AuctionObserver* observer)
      : cell_(cell), reader_(reader), stats_(stats), service_(stats, observer) {}

  grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) override;
  void CountExpired(Rpc rpc) override { stats_.rpcs[rpc].results[kExpired].Add(); }

 private:
  grpc::Status Dispatch(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way);
  absl::Status Bill(const Serving& serving, const v1::BillRequest& request,
                    v1::BillResponse& response, GiveWayFunction give_way);

  ServingCell& cell_;
  const size_t reader_;
  WorkerStats& stats_;
  AdService service_;
  ReusedMessages<v1::RankRequest, v1::RankResponse> rank_;
  ReusedMessages<v1::RankBatchRequest, v1::RankBatchResponse> rank_batch_;
  ReusedMessages<v1::BillRequest, v1::BillResponse> bill_;
};

}  // namespace adrank
