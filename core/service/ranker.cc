#include "core/service/ranker.h"

#include "core/model/limits.h"

namespace adrank {
namespace {

absl::Status CheckShape(const Candidates& candidates) {
  if (!candidates.ad_ids.empty() && !candidates.numeric_ad_ids.empty()) {
    return Invalid("both ad_ids and numeric_ad_ids are set; give one of them");
  }
  const size_t count = candidates.ad_ids.size() + candidates.numeric_ad_ids.size();
  const std::string_view ids = candidates.numeric_ad_ids.empty() ? "ad_ids" : "numeric_ad_ids";
  if (count > kMaxCandidates) {
    return Invalid("{} has {} entries; the limit is {}", ids, count, kMaxCandidates);
  }
  const auto parallel = [&](std::string_view field, size_t size) {
    return size == count ? absl::OkStatus()
                         : Invalid("{} has {} entries but {} has {}; give one per candidate", field,
                                   size, ids, count);
  };
  ADRANK_RETURN_IF_ERROR(parallel("bids_micros", candidates.bids_micros.size()));
  ADRANK_RETURN_IF_ERROR(parallel("click_probabilities", candidates.click_probabilities.size()));
  if (candidates.advertiser_ids.empty()) return absl::OkStatus();
  return parallel("advertiser_ids", candidates.advertiser_ids.size());
}

const double* FindRate(const HideRates& rates, const Candidates& candidates, uint32_t position) {
  return candidates.numeric() ? rates.Find(candidates.numeric_ad_ids[position])
                              : rates.Find(*candidates.ad_ids[position]);
}

template <typename Field>
auto SpanOf(const Field& field) {
  return std::span(field.data(), field.size());
}

}  // namespace

Candidates CandidatesOf(const v1::RankRequest& request) {
  return {SpanOf(request.ad_ids()), SpanOf(request.numeric_ad_ids()), SpanOf(request.bids_micros()),
          SpanOf(request.click_probabilities()), SpanOf(request.advertiser_ids())};
}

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
  ADRANK_ASSIGN_OR_RETURN(settings_, snapshot.policies->Resolve(request));
  const IndexedModel& model = snapshot.ModelFor(settings_);
  const HideRates& rates = model.hide_rates;

  ads_looked_up_ = ads_unknown_ = 0;
  auction_.Start(candidates, settings_.auction, request.request_id());
  ADRANK_RETURN_IF_ERROR(ScoreNewAds(rates, request, candidates));
  const auto look_up = [&](std::span<const uint32_t> positions, HideRate* found) {
    for (const uint32_t i : positions) {
      if (candidates.numeric()) {
        rates.Prefetch(candidates.numeric_ad_ids[i]);
      } else {
        rates.Prefetch(*candidates.ad_ids[i]);
      }
    }
    for (const uint32_t i : positions) {
      const double* rate = FindRate(rates, candidates, i);
      found[i] = rate != nullptr ? HideRate{*rate, v1::KNOWN_AD}
                                 : HideRate{rates.network_mean(), v1::NETWORK_MEAN};
      ads_unknown_ += rate == nullptr ? 1 : 0;
    }
    ads_looked_up_ += positions.size();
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
  response.set_model_version(model.version);
  response.set_policy_version(snapshot.policies->version());
  if (request.explain()) Explain(look_up, *response.mutable_explanation());
  return absl::OkStatus();
}

absl::Status Ranker::ScoreNewAds(const HideRates& rates, const v1::RankRequest& request,
                                 const Candidates& candidates) {
  if (request.new_ads().empty()) return absl::OkStatus();
  described_.assign(candidates.size(), false);
  for (const v1::NewAd& ad : request.new_ads()) {
    if (ad.index() >= candidates.size()) {
      return Invalid("new_ads has index {}, but there are only {} candidates", ad.index(),
                     candidates.size());
    }
    if (described_[ad.index()]) return Invalid("new_ads has index {} twice", ad.index());
    described_[ad.index()] = true;
    if (FindRate(rates, candidates, ad.index()) != nullptr || !rates.scorer().Uses(ad)) continue;
    if (const std::optional<double> rate = rates.scorer().HideRate(ad)) {
      auction_.SetHideRate(ad.index(), {*rate, v1::AD_FEATURES});
    } else {
      auction_.Reject(ad.index(), v1::INVALID_FEATURE);
    }
  }
  return absl::OkStatus();
}

void Ranker::Explain(Auction::LookUp look_up, v1::Explanation& explanation) {
  v1::Policy& settings = *explanation.mutable_settings();
  settings.set_rule(settings_.auction.rule);
  settings.set_tau(settings_.auction.tau);
  if (settings_.max_tau) settings.set_max_tau(*settings_.max_tau);
  if (settings_.has_hide_price) settings.set_hide_price_micros(settings_.auction.hide_price_micros);
  settings.set_floor_micros(settings_.auction.floor_micros);
  settings.set_pricing(settings_.auction.pricing);
  settings.set_billing_rule(settings_.billing_rule);
  settings.set_model(settings_.model);

  for (const uint32_t i : auction_.LookUpAll(look_up)) {
    const Auction::Standing standing = auction_.StandingOf(i);
    v1::Explanation::Candidate& candidate = *explanation.add_candidates();
    candidate.set_index(i);
    candidate.set_outcome(standing.outcome);
    candidate.set_slot(standing.slot);
    candidate.set_ecpi_micros(auction_.EcpiOf(i));
    candidate.set_hide_rate(auction_.hide_rate(i).rate);
    candidate.set_hide_rate_source(auction_.hide_rate(i).source);
  }
  for (const Auction::Slot& slot : auction_.slots()) {
    v1::Explanation::Price& price = *explanation.add_prices();
    price.set_basis(slot.price_basis);
    if (slot.price_rival) price.set_rival_index(*slot.price_rival);
  }
}

}  // namespace adrank
