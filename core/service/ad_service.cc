#include "core/service/ad_service.h"

#include "core/model/limits.h"

namespace adrank {
namespace {

// One auction in so many is also run under MAX_REVENUE, which adds under 1% to the work and is too
// rare to move the 99th percentile of latency.
constexpr int kAuctionsPerComparison = 128;

}  // namespace

absl::Status AdService::Rank(const Serving& serving, const v1::RankRequest& request,
                             v1::RankResponse& response) {
  return RankAndCount(kRank, serving, request, response);
}

absl::Status AdService::RankBatch(const Serving& serving, const v1::RankBatchRequest& request,
                                  v1::RankBatchResponse& response) {
  if (request.requests_size() > kMaxBatchRequests) {
    return Invalid("requests has {} entries; the limit is {}", request.requests_size(),
                   kMaxBatchRequests);
  }
  for (const v1::RankRequest& auction : request.requests()) {
    RankItem(serving, auction, *response.add_responses());
  }
  return absl::OkStatus();
}

absl::Status AdService::Bill(const Serving& serving, const v1::BillRequest& request,
                             v1::BillResponse& response) {
  ADRANK_RETURN_IF_ERROR(Biller::Check(serving.snapshot, request));
  for (const v1::Click& click : request.clicks()) {
    BillItem(serving, request.policy(), click, *response.add_charges());
  }
  return absl::OkStatus();
}

void AdService::RankItem(const Serving& serving, const v1::RankRequest& request,
                         v1::RankResponse& response) {
  if (const absl::Status status = RankAndCount(kRankBatch, serving, request, response);
      !status.ok()) {
    SetError(status, *response.mutable_error());
    stats_.rpcs[kRankBatch].item_errors.Add();
  }
}

void AdService::BillItem(const Serving& serving, std::string_view policy, const v1::Click& click,
                         v1::Charge& charge) {
  if (const absl::Status status = biller_.Bill(serving.snapshot, policy, click, charge);
      !status.ok()) {
    charge.set_click_id(click.click_id());
    SetError(status, *charge.mutable_error());
    stats_.rpcs[kBill].item_errors.Add();
    return;
  }
  AppStats& app = stats_.apps[serving.AppSeries(biller_.model(), biller_.app_index())];
  app.clicks[charge.verdict()].Add();
  if (click.dwell_ms() < 0) app.negative_dwells.Add();
  app.charged_micros.Add(static_cast<double>(charge.charge_micros()));
  app.discounted_micros.Add(static_cast<double>(charge.discount_micros()));
  if (biller_.app_index() == kUnknownApp) stats_.rpcs[kBill].unknown_apps.Add();
}

absl::Status AdService::RankAndCount(Rpc rpc, const Serving& serving,
                                     const v1::RankRequest& request, v1::RankResponse& response) {
  ADRANK_RETURN_IF_ERROR(ranker_.Rank(serving.snapshot, request, response));
  const Auction& auction = ranker_.auction();
  CountSlots(request, stats_.policies[serving.PolicySeries(ranker_.settings().policy_index)]);
  for (const Auction::Rejection& rejection : auction.rejections()) {
    stats_.rejected[rejection.reason].Add();
  }
  stats_.known_ads.Add(ranker_.ads_looked_up() - ranker_.ads_unknown());
  stats_.unknown_ads.Add(ranker_.ads_unknown());
  stats_.unknown_user_features.names.Add(ranker_.unknown_user_features().names);
  stats_.unknown_user_features.values.Add(ranker_.unknown_user_features().values);
  stats_.unknown_ad_features.names.Add(ranker_.unknown_ad_features().names);
  stats_.unknown_ad_features.values.Add(ranker_.unknown_ad_features().values);
  if (ranker_.app_index() == kUnknownApp) stats_.rpcs[rpc].unknown_apps.Add();
  if (observer_ != nullptr && !observer_->Observe(request, response, ranker_.settings())) {
    stats_.decisions_dropped.Add();
  }
  return absl::OkStatus();
}

void AdService::CountSlots(const v1::RankRequest& request, PolicyStats& policy) {
  const Auction& auction = ranker_.auction();
  policy.auctions.Add();
  if (auction.slots().empty()) policy.unfilled_auctions.Add();
  for (const Auction::Slot& slot : auction.slots()) {
    const double top_rate = auction.hide_rate(slot.top).rate;
    policy.winners[slot.price_basis].Add();
    policy.slots.Add();
    policy.top_ecpi_micros.Add(slot.max_ecpi_micros);
    policy.top_hides.Add(top_rate);
    if (slot.winner == slot.top) continue;
    policy.changed_slots.Add();
    policy.ecpi_given_up_micros.Add(slot.max_ecpi_micros - slot.ecpi_micros);
    // Rounding in a score can let a slightly worse rate win a tie, and a counter must not fall.
    policy.hides_avoided.Add(std::max(0.0, top_rate - auction.hide_rate(slot.winner).rate));
  }
  policy.paid_micros.Add(auction.PaidMicros());

  // The gaps are random, so that the sample cannot fall in step with a pattern in the traffic.
  if (until_comparison_-- > 0) return;
  until_comparison_ = static_cast<int>(random_() % (2 * kAuctionsPerComparison - 1));
  policy.sampled_paid_micros.Add(auction.PaidMicros());
  policy.sampled_max_revenue_paid_micros.Add(ranker_.PaidUnderMaxRevenue(request));
}

}  // namespace adrank
