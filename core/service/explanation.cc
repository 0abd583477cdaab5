#include "core/service/explanation.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "core/rank/known_ads.h"

namespace adrank {

void ExplainAuction(const Settings& settings, const Auction& auction,
                    std::span<const uint32_t> positions, Pacer& pacer,
                    v1::Explanation& explanation) {
  v1::Policy& merged = *explanation.mutable_settings();
  merged.set_rule(settings.auction.rule);
  merged.set_tau(settings.auction.tau);
  if (settings.max_tau) merged.set_max_tau(*settings.max_tau);
  if (settings.has_hide_price) merged.set_hide_price_micros(settings.auction.hide_price_micros);
  merged.set_floor_micros(settings.auction.floor_micros);
  merged.set_floor_cpm_micros(settings.auction.floor_cpm_micros);
  merged.set_max_token_age_seconds(settings.max_token_age_seconds);
  merged.set_pricing(settings.auction.pricing);
  merged.set_billing_rule(settings.billing_rule);
  merged.set_model(settings.model);

  for (const uint32_t i : positions) {
    pacer.Step();
    const Standing standing = auction.StandingOf(i);
    v1::Explanation::Candidate& candidate = *explanation.add_candidates();
    candidate.set_index(i);
    candidate.set_outcome(standing.outcome);
    candidate.set_slot(standing.slot);
    candidate.set_ecpi_micros(auction.EcpiOf(i));
    candidate.set_hide_rate(auction.hide_rate(i).rate);
    candidate.set_hide_rate_source(auction.hide_rate(i).source);
  }
  for (const Auction::Slot& slot : auction.slots()) {
    v1::Explanation::Price& price = *explanation.add_prices();
    price.set_basis(slot.price_basis);
    if (slot.price_rival) price.set_rival_index(*slot.price_rival);
  }
}

void ExplainHideRates(const HideRates& rates, const v1::RankRequest& request,
                      const Candidates& candidates, Pacer& pacer, v1::Explanation& explanation) {
  auto& unknowns = *explanation.mutable_unknown_features();
  std::optional<uint32_t> index;
  const auto note = [&](std::string_view name, std::optional<std::string_view> value) {
    v1::Explanation::UnknownFeature& unknown = *unknowns.Add();
    if (index) unknown.set_index(*index);
    unknown.set_name(std::string(name));
    if (value) unknown.set_value(std::string(*value));
  };
  rates.contexts().Score(request.app_id(), request.user_features(), 1, note);
  std::vector<double> new_rates(candidates.size(), rates.network_mean());
  for (const v1::NewAd& ad : request.new_ads()) {
    pacer.Step();
    if (!IsScoredFromFeatures(rates, candidates, ad)) continue;
    index = ad.index();
    if (const std::optional<Levels> levels = rates.scorer().LevelsOf(ad, note))
      new_rates[ad.index()] = rates.scorer().HideRate(*levels);
  }
  // A map's order differs from call to call.
  std::sort(unknowns.pointer_begin(), unknowns.pointer_end(), [](const auto* a, const auto* b) {
    return std::forward_as_tuple(a->has_index(), a->index(), a->name(), a->value()) <
           std::forward_as_tuple(b->has_index(), b->index(), b->name(), b->value());
  });
  // The list repeats the request's own text, and must leave the reply under the size of a message.
  constexpr size_t kMaxUnknownBytes = 1 << 20;
  int kept = 0;
  for (size_t bytes = 0; kept < unknowns.size(); ++kept) {
    bytes += unknowns[kept].ByteSizeLong();
    if (bytes > kMaxUnknownBytes) break;
  }
  unknowns.DeleteSubrange(kept, unknowns.size() - kept);
  for (v1::Explanation::Candidate& candidate : *explanation.mutable_candidates()) {
    pacer.Step();
    const KnownAd* ad = FindAd(rates, candidates, candidate.index());
    candidate.set_ad_hide_rate(ad != nullptr ? ad->hide_rate() : new_rates[candidate.index()]);
  }
}

}  // namespace adrank
