// Picking winners. Prices are in auction_price.cc.
#include "core/rank/auction.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/base/hash.h"
#include "core/model/limits.h"
#include "core/rank/ecpi_scan.h"

namespace adrank {
namespace {

v1::RejectReason WhyOut(int64_t bid_micros, double probability) {
  if (bid_micros < 1 || bid_micros > kMaxMoneyMicros) return v1::INVALID_BID;
  return probability > 0 && probability <= 1 ? v1::BELOW_FLOOR : v1::INVALID_CLICK_PROBABILITY;
}

}  // namespace

void Auction::Start(const Candidates& candidates, const AuctionSettings& settings,
                    std::string_view request_id) {
  candidates_ = candidates;
  settings_ = settings;
  request_id_ = request_id;
  const size_t count = candidates.size();
  if (ecpi_.size() < count) {
    ecpi_.resize(count);
    rates_.resize(count);
    tie_hashes_.resize(count);
    positions_.resize(count);
    wanted_.reserve(count);
    contenders_.reserve(count);
    rejections_.reserve(count);
    slots_.reserve(kMaxSlots);
  }
  known_.assign(count, 0);
  slots_.clear();
  rejections_.clear();

  size_t out = ComputeEcpi(candidates.bids_micros, candidates.click_probabilities,
                           std::max<int64_t>(settings.floor_micros, 1), ecpi_.data());
  for (uint32_t i = 0; out > 0; ++i) {
    if (ecpi_[i] != kOutOfAuction) continue;
    Reject(i, WhyOut(candidates.bids_micros[i], candidates.click_probabilities[i]));
    --out;
  }
  for (uint32_t i = 0; i < candidates.ad_ids.size(); ++i) {
    if (candidates.ad_ids[i]->empty()) Reject(i, v1::INVALID_AD_ID);
  }
}

void Auction::Reject(uint32_t position, v1::RejectReason reason) {
  if ((known_[position] & kRejected) != 0) return;
  known_[position] |= kRejected;
  ecpi_[position] = kOutOfAuction;
  rejections_.push_back({position, reason});
}

void Auction::SetHideRate(uint32_t position, HideRate rate) {
  rates_[position] = rate;
  known_[position] |= kRate;
}

// Once a winner and its advertiser are withdrawn, the contenders for the next slot are exactly the
// rivals that set its price, so one search serves both.
void Auction::Run(LookUp look_up) {
  std::ranges::sort(rejections_, {}, &Rejection::position);
  FindContenders(look_up);
  while (!contenders_.empty() && slots_.size() < settings_.slot_count) {
    const Entry* best = &contenders_.front();
    for (const Entry& entry : std::span(contenders_).subspan(1)) {
      if (Beats(entry, *best)) best = &entry;
    }
    Slot& slot = slots_.emplace_back();
    slot.winner = best->position;
    slot.top = top_;
    slot.ecpi_micros = best->ecpi;
    slot.max_ecpi_micros = max_ecpi_;
    Withdraw(slot.winner);
    FindContenders(look_up);
    Price(slot);
  }
}

void Auction::FindContenders(LookUp look_up) {
  contenders_.clear();
  max_ecpi_ = MaxEcpi({ecpi_.data(), candidates_.size()});
  if (max_ecpi_ == kOutOfAuction) return;
  Select(HasBand() ? BandCut(max_ecpi_) : max_ecpi_, look_up);
  std::optional<uint32_t> top;
  for (const uint32_t i : selected_) {
    if (ecpi_[i] == max_ecpi_ && (!top || WinsTie(i, *top))) top = i;
  }
  top_ = top.value_or(0);
  // A discounted score is at most the eCPI, so nothing under the top's score can win.
  if (settings_.rule == v1::QUALITY_DISCOUNTED) Select(EntryOf(top_, max_ecpi_).score, look_up);
  for (const uint32_t i : selected_) contenders_.push_back(EntryOf(i, ecpi_[i]));
}

void Auction::Select(double cut, LookUp look_up) {
  selected_ = {positions_.data(),
               SelectAtLeast({ecpi_.data(), candidates_.size()}, cut, positions_.data())};
  EnsureRates(look_up);
}

void Auction::EnsureRates(LookUp look_up) {
  wanted_.clear();
  for (const uint32_t i : selected_) {
    if ((known_[i] & kRate) == 0) wanted_.push_back(i);
    known_[i] |= kRate;
  }
  if (!wanted_.empty()) look_up(wanted_, rates_.data());
}

void Auction::Withdraw(uint32_t winner) {
  const auto withdraw_equal = [&](std::span<const uint64_t> ids) {
    if (ids.empty()) return;
    const uint64_t id = ids[winner];
    for (auto at = ids.begin(); (at = std::find(at, ids.end(), id)) != ids.end(); ++at) {
      ecpi_[at - ids.begin()] = kOutOfAuction;
    }
  };
  withdraw_equal(candidates_.numeric_ad_ids);
  withdraw_equal(candidates_.advertiser_ids);
  if (candidates_.numeric()) return;
  // Ids of one network tend to share their length and their start, so try the end first.
  const std::string& id = *candidates_.ad_ids[winner];
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const std::string& other = *candidates_.ad_ids[i];
    if (other.size() == id.size() && other.back() == id.back() && other == id) {
      ecpi_[i] = kOutOfAuction;
    }
  }
}

bool Auction::HasBand() const {
  return settings_.rule == v1::BOUNDED_LOSS || settings_.rule == v1::HIDE_PRICED;
}

double Auction::BandCut(double max_ecpi) const {
  return HasBand() ? (1 - settings_.tau) * max_ecpi : 0;
}

double Auction::EcpiOf(uint32_t position) const {
  return static_cast<double>(candidates_.bids_micros[position]) *
         candidates_.click_probabilities[position];
}

Auction::Entry Auction::EntryOf(uint32_t position, double ecpi) const {
  const double hide_rate = rates_[position].rate;
  switch (settings_.rule) {
    case v1::BOUNDED_LOSS:
      return {position, ecpi, -hide_rate};
    case v1::QUALITY_DISCOUNTED:
      return {position, ecpi, ecpi * (1 - hide_rate)};
    case v1::HIDE_PRICED:
      return {position, ecpi, ecpi - static_cast<double>(settings_.hide_price_micros) * hide_rate};
    default:
      return {position, ecpi, ecpi};
  }
}

bool Auction::Beats(const Entry& a, const Entry& b) {
  if (a.score != b.score) return a.score > b.score;
  if (a.ecpi != b.ecpi) return a.ecpi > b.ecpi;
  return WinsTie(a.position, b.position);
}

bool Auction::WinsTie(uint32_t a, uint32_t b) {
  const uint64_t hash_a = TieHash(a);
  const uint64_t hash_b = TieHash(b);
  if (hash_a != hash_b) return hash_a > hash_b;
  // Two entries for one ad. Their order in the request must not matter either.
  const auto content = [&](uint32_t i) {
    return std::tuple(candidates_.click_probabilities[i], candidates_.bids_micros[i],
                      candidates_.advertiser_ids.empty() ? 0 : candidates_.advertiser_ids[i],
                      -rates_[i].rate);
  };
  return content(a) > content(b);
}

uint64_t Auction::TieHash(uint32_t position) {
  if ((known_[position] & kTieHash) == 0) {
    known_[position] |= kTieHash;
    const uint64_t seed = StableHash(request_id_);
    if (candidates_.numeric()) {
      const fmt::format_int digits(candidates_.numeric_ad_ids[position]);
      tie_hashes_[position] = StableHash({digits.data(), digits.size()}, seed);
    } else {
      tie_hashes_[position] = StableHash(*candidates_.ad_ids[position], seed);
    }
  }
  return tie_hashes_[position];
}

bool Auction::SameAd(uint32_t a, uint32_t b) const {
  return candidates_.numeric() ? candidates_.numeric_ad_ids[a] == candidates_.numeric_ad_ids[b]
                               : *candidates_.ad_ids[a] == *candidates_.ad_ids[b];
}

bool Auction::SameAdvertiser(uint32_t a, uint32_t b) const {
  return !candidates_.advertiser_ids.empty() &&
         candidates_.advertiser_ids[a] == candidates_.advertiser_ids[b];
}

std::span<const uint32_t> Auction::LookUpAll(LookUp look_up) {
  size_t count = 0;
  for (uint32_t i = 0; i < candidates_.size(); ++i) {
    if ((known_[i] & kRejected) == 0) positions_[count++] = i;
  }
  selected_ = {positions_.data(), count};
  EnsureRates(look_up);
  return selected_;
}

Auction::Standing Auction::StandingOf(uint32_t position) {
  if (ecpi_[position] == kOutOfAuction) {
    for (uint32_t slot = 0; slot < slots_.size(); ++slot) {
      const uint32_t winner = slots_[slot].winner;
      if (winner == position) return {v1::WON, slot};
      if (SameAd(winner, position)) return {v1::SAME_AD_WON, slot};
      if (SameAdvertiser(winner, position)) return {v1::SAME_ADVERTISER_WON, slot};
    }
  }
  const auto last = static_cast<uint32_t>(slots_.size() - 1);
  const Entry winner = EntryOf(slots_.back().winner, slots_.back().ecpi_micros);
  const Entry loser = EntryOf(position, ecpi_[position]);
  if (loser.ecpi < BandCut(slots_.back().max_ecpi_micros)) return {v1::OUTSIDE_BAND, last};
  if (loser.score != winner.score && settings_.rule != v1::MAX_REVENUE) {
    return {settings_.rule == v1::BOUNDED_LOSS ? v1::HIGHER_HIDE_RATE : v1::LOWER_SCORE, last};
  }
  return {loser.ecpi != winner.ecpi ? v1::LOWER_ECPI : v1::LOST_TIE, last};
}

}  // namespace adrank
