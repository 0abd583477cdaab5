#include "core/service/ranker.h"

#include <fmt/format.h>

#include <ctime>
#include <functional>

#include "core/model/limits.h"
#include "core/rank/known_ads.h"
#include "core/service/explanation.h"

namespace adrank {
namespace {

absl::Status CheckTokenId(std::string_view field, std::string_view id) {
  if (!id.empty() && id.size() <= kMaxTokenIdBytes) return absl::OkStatus();
  return Invalid("{} has {} bytes; with winner_tokens it must have 1 to {}", field, id.size(),
                 kMaxTokenIdBytes);
}

}  // namespace

void SetError(const absl::Status& status, v1::Error& error) {
  error.set_code(static_cast<int>(status.code()));
  error.set_message(MessageOf(status));
}

absl::Status Ranker::Rank(const Snapshot& snapshot, const v1::RankRequest& request,
                          v1::RankResponse& response) {
  return Rank(snapshot, request, CandidatesOf(request), response);
}

absl::Status Ranker::Rank(const Snapshot& snapshot, const v1::RankRequest& request,
                          const Candidates& candidates, v1::RankResponse& response) {
  ADRANK_RETURN_IF_ERROR(CheckShape(candidates));
  ADRANK_RETURN_IF_ERROR(snapshot.policies->Resolve(request, settings_));
  const IndexedModel& model = snapshot.ModelFor(settings_);
  const HideRates& rates = model.hide_rates;

  const double propensity = request.has_hide_propensity() ? request.hide_propensity() : 1;
  if (!(propensity >= 0 && propensity <= kMaxHidePropensity))
    return Invalid("hide_propensity is {}; it must be from 0 to {}", propensity,
                   kMaxHidePropensity);

  ads_looked_up_ = ads_unknown_ = 0;
  unknown_user_features_ = unknown_ad_features_ = {};
  const auto note_unknown = std::ref(unknown_user_features_);
  const Impression impression =
      rates.contexts().Score(request.app_id(), request.user_features(), propensity, note_unknown);
  auction_.Start(candidates, settings_.auction, request.request_id());
  if (request.winner_tokens()) ADRANK_RETURN_IF_ERROR(CheckTokenIds(request, candidates));
  ADRANK_RETURN_IF_ERROR(ScoreNewAds(rates, impression, request, candidates));
  const auto look_up = [&](std::span<const uint32_t> positions, HideRate* found) {
    for (const uint32_t i : positions) {
      if (candidates.numeric()) {
        rates.Prefetch(candidates.numeric_ad_ids[i]);
      } else {
        rates.Prefetch(*candidates.ad_ids[i]);
      }
    }
    for (const uint32_t i : positions) {
      const KnownAd* ad = FindAd(rates, candidates, i);
      found[i] = ad != nullptr
                     ? HideRate{impression.RateOf(*ad), v1::KNOWN_AD}
                     : HideRate{impression.RateOf(rates.network_mean()), v1::NETWORK_MEAN};
      ads_unknown_ += ad == nullptr ? 1 : 0;
    }
    ads_looked_up_ += positions.size();
    pacer_.Step(positions.size());
  };
  auction_.Run(look_up);

  for (const Auction::Slot& slot : auction_.slots()) {
    v1::Winner& winner = *response.add_winners();
    winner.set_index(slot.winner);
    winner.set_price_micros(slot.price_micros);
    winner.set_ecpi_micros(slot.ecpi_micros);
    winner.set_max_ecpi_micros(slot.max_ecpi_micros);
    winner.set_hide_rate(auction_.hide_rate(slot.winner).rate);
    winner.set_hide_rate_source(auction_.hide_rate(slot.winner).source);
  }
  for (const Auction::Rejection& rejection : auction_.rejections()) {
    v1::Rejection& rejected = *response.add_rejected();
    rejected.set_index(rejection.position);
    rejected.set_reason(rejection.reason);
  }
  const AppTerms& terms = model.apps.Find(request.app_id(), request.segment());
  app_index_ = terms.app_index;
  model.apps.Token(terms, settings_.billing_rule, request.app_id(),
                   *response.mutable_billing_token());
  if (request.winner_tokens()) {
    AddWinnerTokens(model.apps.codec(), terms.under(settings_.billing_rule), request, candidates,
                    response);
  }
  response.set_model_version(model.version);
  response.set_policy_version(snapshot.policies->version());
  if (request.explain()) {
    v1::Explanation& explanation = *response.mutable_explanation();
    ExplainAuction(settings_, auction_, auction_.LookUpAll(look_up), pacer_, explanation);
    ExplainHideRates(rates, request, candidates, pacer_, explanation);
  }
  return absl::OkStatus();
}

double Ranker::PaidUnderMaxRevenue(const v1::RankRequest& request) {
  AuctionSettings settings = settings_.auction;
  settings.rule = v1::MAX_REVENUE;
  comparison_.Start(CandidatesOf(request), settings, request.request_id());
  for (const Auction::Rejection& rejection : auction_.rejections()) {
    comparison_.Reject(rejection.position, rejection.reason);
  }
  comparison_.Run([](std::span<const uint32_t>, HideRate*) {});  // This rule needs no hide rates.
  return comparison_.PaidMicros();
}

absl::Status Ranker::CheckTokenIds(const v1::RankRequest& request, const Candidates& candidates) {
  ADRANK_RETURN_IF_ERROR(CheckTokenId("request_id", request.request_id()));
  ADRANK_RETURN_IF_ERROR(CheckTokenId("app_id", request.app_id()));
  for (uint32_t i = 0; i < candidates.ad_ids.size(); ++i) {
    if (candidates.ad_ids[i]->size() > kMaxTokenIdBytes) auction_.Reject(i, v1::INVALID_AD_ID);
  }
  return absl::OkStatus();
}

void Ranker::AddWinnerTokens(const TokenCodec& codec, const v1::BillingTerms& terms,
                             const v1::RankRequest& request, const Candidates& candidates,
                             v1::RankResponse& response) {
  *winner_terms_.mutable_terms() = terms;
  winner_terms_.set_request_id(request.request_id());
  winner_terms_.set_app_id(request.app_id());
  winner_terms_.set_issued_unix_seconds(std::time(nullptr));
  winner_terms_.set_max_age_seconds(settings_.max_token_age_seconds);
  for (v1::Winner& winner : *response.mutable_winners()) {
    const uint32_t i = winner.index();
    if (candidates.numeric()) {
      winner_terms_.mutable_ad_id()->assign(fmt::format_int(candidates.numeric_ad_ids[i]).c_str());
    } else {
      winner_terms_.set_ad_id(*candidates.ad_ids[i]);
    }
    // A house ad may have been sent without a type. Its clicks are free under any.
    const int type = candidates.bid_type(i);
    winner_terms_.set_bid_type(type == v1::CPM || type == v1::CPA ? static_cast<v1::BidType>(type)
                                                                  : v1::CPC);
    winner_terms_.set_price_micros(winner.price_micros());
    codec.Encode(winner_terms_, *winner.mutable_billing_token());
  }
}

absl::Status Ranker::ScoreNewAds(const HideRates& rates, const Impression& impression,
                                 const v1::RankRequest& request, const Candidates& candidates) {
  if (request.new_ads().empty()) return absl::OkStatus();
  const auto note_unknown = std::ref(unknown_ad_features_);
  described_.assign(candidates.size(), false);
  for (const v1::NewAd& ad : request.new_ads()) {
    if (ad.index() >= candidates.size()) {
      return Invalid("new_ads has index {}, but there are only {} candidates", ad.index(),
                     candidates.size());
    }
    if (described_[ad.index()]) return Invalid("new_ads has index {} twice", ad.index());
    described_[ad.index()] = true;
    pacer_.Step();
    if (!IsScoredFromFeatures(rates, candidates, ad)) continue;
    if (const std::optional<Levels> levels = rates.scorer().LevelsOf(ad, note_unknown)) {
      const double rate = impression.RateOf(rates.scorer().HideRate(*levels), *levels);
      auction_.SetHideRate(ad.index(), {rate, v1::AD_FEATURES});
    } else {
      auction_.Reject(ad.index(), v1::INVALID_FEATURE);
    }
  }
  return absl::OkStatus();
}

}  // namespace adrank
