#include "server/transport/ad_handler.h"

#include <chrono>

namespace adrank {
namespace {

constexpr int kClicksPerTurn = 128;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
}

}  // namespace

grpc::Status AdHandler::Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) {
  const auto start = std::chrono::steady_clock::now();
  grpc::Status status = Dispatch(rpc, payload, give_way);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  stats_.rpcs[rpc].Record(status.ok() ? kAnswered : kMalformed, elapsed.count());
  return status;
}

grpc::Status AdHandler::Dispatch(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) {
  const ServingCell::Pin serving = cell_.Read(reader_);
  switch (rpc) {
    case kRank:
      return rank_.Exchange(payload, give_way, [&](const auto& request, auto& response) {
        return ToGrpc(service_.Rank(*serving, request, response));
      });
    case kRankBatch:
      return rank_batch_.Exchange(payload, give_way, [&](const auto& request, auto& response) {
        return ToGrpc(service_.RankBatch(*serving, request, response));
      });
    default:
      return bill_.Exchange(payload, give_way, [&](const auto& request, auto& response) {
        return ToGrpc(Bill(*serving, request, response, give_way));
      });
  }
}

absl::Status AdHandler::Bill(const Serving& serving, const v1::BillRequest& request,
                             v1::BillResponse& response, GiveWayFunction give_way) {
  ADRANK_RETURN_IF_ERROR(Biller::Check(serving.snapshot, request));
  for (const v1::Click& click : request.clicks()) {
    if (response.charges_size() % kClicksPerTurn == 0) give_way();
    service_.BillItem(serving, request.policy(), click, *response.add_charges());
  }
  give_way();
  return absl::OkStatus();
}

}  // namespace adrank
