#include "server/ad_handler.h"

#include <chrono>

#include "core/limits.h"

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
        return ToGrpc(Rank(kRank, *serving, request, response));
      });
    case kRankBatch:
      return rank_batch_.Exchange(payload, give_way, [&](const auto& request, auto& response) {
        return ToGrpc(RankBatch(*serving, request, response));
      });
    default:
      return bill_.Exchange(payload, give_way, [&](const auto& request, auto& response) {
        return ToGrpc(Bill(*serving, request, response, give_way));
      });
  }
}

absl::Status AdHandler::Rank(Rpc rpc, const Serving& serving, const v1::RankRequest& request,
                             v1::RankResponse& response) {
  ADRANK_RETURN_IF_ERROR(ranker_.Rank(serving.snapshot, request, response));
  const Auction& auction = ranker_.auction();
  PolicyStats& policy = stats_.policies[serving.PolicySeries(ranker_.settings().policy_index)];
  policy.auctions.Add();
  if (auction.slots().empty()) policy.unfilled_auctions.Add();
  for (const Auction::Slot& slot : auction.slots()) {
    const double top_rate = auction.hide_rate(slot.top).rate;
    policy.slots.Add();
    policy.top_ecpi_micros.Add(slot.max_ecpi_micros);
    policy.top_hides.Add(top_rate);
    if (slot.winner == slot.top) continue;
    policy.changed_slots.Add();
    policy.ecpi_given_up_micros.Add(slot.max_ecpi_micros - slot.ecpi_micros);
    // Rounding in a score can let a slightly worse rate win a tie, and a counter must not fall.
    policy.hides_avoided.Add(std::max(0.0, top_rate - auction.hide_rate(slot.winner).rate));
  }
  for (const Auction::Rejection& rejection : auction.rejections()) {
    stats_.rejected[rejection.reason].Add();
  }
  stats_.known_ads.Add(ranker_.ads_looked_up() - ranker_.ads_unknown());
  stats_.unknown_ads.Add(ranker_.ads_unknown());
  if (ranker_.app_index() == kUnknownApp) stats_.rpcs[rpc].unknown_apps.Add();
  if (sampler_ != nullptr && sampler_->Due() &&
      !sampler_->Offer(request, response, ranker_.settings().auction.floor_micros)) {
    stats_.decisions_dropped.Add();
  }
  return absl::OkStatus();
}

absl::Status AdHandler::RankBatch(const Serving& serving, const v1::RankBatchRequest& request,
                                  v1::RankBatchResponse& response) {
  if (request.requests_size() > kMaxBatchRequests) {
    return Invalid("requests has {} entries; the limit is {}", request.requests_size(),
                   kMaxBatchRequests);
  }
  for (const v1::RankRequest& auction : request.requests()) {
    v1::RankResponse& result = *response.add_responses();
    if (const absl::Status status = Rank(kRankBatch, serving, auction, result); !status.ok()) {
      SetError(status, *result.mutable_error());
      stats_.rpcs[kRankBatch].item_errors.Add();
    }
  }
  return absl::OkStatus();
}

absl::Status AdHandler::Bill(const Serving& serving, const v1::BillRequest& request,
                             v1::BillResponse& response, GiveWayFunction give_way) {
  ADRANK_RETURN_IF_ERROR(Biller::Check(serving.snapshot, request));
  for (const v1::Click& click : request.clicks()) {
    if (response.charges_size() % kClicksPerTurn == 0) give_way();
    v1::Charge& charge = *response.add_charges();
    if (const absl::Status status = biller_.Bill(serving.snapshot, request.policy(), click, charge);
        !status.ok()) {
      charge.set_click_id(click.click_id());
      SetError(status, *charge.mutable_error());
      stats_.rpcs[kBill].item_errors.Add();
      continue;
    }
    AppStats& app = stats_.apps[serving.AppSeries(biller_.model(), biller_.app_index())];
    app.clicks[charge.verdict()].Add();
    app.charged_micros.Add(static_cast<double>(charge.charge_micros()));
    app.discounted_micros.Add(static_cast<double>(charge.discount_micros()));
    if (biller_.app_index() == kUnknownApp) stats_.rpcs[kBill].unknown_apps.Add();
  }
  give_way();
  return absl::OkStatus();
}

}  // namespace adrank
