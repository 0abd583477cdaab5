// Picking winners. Prices are in auction_price.cc.
#include "core/rank/auction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/base/hash.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

// Enough look-ups to keep the memory busy, and few enough that what they prefetch stays in L1.
constexpr size_t kLookUpBatch = 64;

}  // namespace

void Auction::Start(const Candidates& candidates, const AuctionSettings& settings,
                    std::string_view request_id) {
  candidates_ = candidates;
  settings_ = settings;
  request_id_ = request_id;
  tie_seed_.reset();
  const size_t count = candidates.size();
  if (waiting_ecpi_.size() < count) {
    waiting_ecpi_.resize(count);
    rates_.resize(count);
    tie_hashes_.resize(count);
    positions_.resize(count);
    by_ecpi_.Reserve(count);
    by_score_.Reserve(count);
    rivals_.reserve(count);
    rejections_.reserve(count);
    slots_.reserve(kMaxSlots);
  }
  known_.assign(count, 0);
  slots_.clear();
  rejections_.clear();
  exclusions_.Clear(candidates_);

  const EcpiScan scan = ComputeEcpi(candidates, settings, waiting_ecpi_.data());
  open_ = scan.top;
  for (uint32_t i = 0; scan.any_out && i < count; ++i) {
    if (waiting_ecpi_[i] == kNoEcpi) Reject(i, WhyOut(candidates, i));
  }
  for (uint32_t i = 0; i < candidates.ad_ids.size(); ++i) {
    if (candidates.ad_ids[i]->empty()) Reject(i, v1::INVALID_AD_ID);
  }
}

void Auction::Reject(uint32_t position, v1::RejectReason reason) {
  if ((known_[position] & kRejected) != 0) return;
  known_[position] |= kRejected;
  waiting_ecpi_[position] = kNoEcpi;
  rejections_.push_back({position, reason});
}

void Auction::SetHideRate(uint32_t position, HideRate rate) {
  rates_[position] = rate;
  known_[position] |= kRate;
}

void Auction::Run(LookUp look_up) {
  std::ranges::sort(rejections_, {}, &Rejection::position);
  // Each slot looks at its winner, and the last one at a rival too.
  by_ecpi_.Clear(settings_.slot_count + 1);
  by_score_.Clear(settings_.slot_count + 1);
  bool top_is_current = false;
  while (slots_.size() < settings_.slot_count) {
    rivals_.clear();
    if (!(top_is_current && top_) && !FindTop(look_up) && !(OpenNextTier() && FindTop(look_up)))
      return;
    const Entry winner = *Best(by_score_);
    Slot& slot = slots_.emplace_back();
    slot.winner = winner.position;
    slot.top = top_->position;
    slot.ecpi_micros = winner.ecpi;
    slot.max_ecpi_micros = top_->ecpi;

    // At any lower bid of the winner's, those admitted so far are still in the band, so only the
    // best of them matters. FindTop adds those that come within reach once the winner has gone.
    exclusions_.AddWinner(winner.position);
    rivals_.clear();
    if (const Entry* next = Best(by_score_)) rivals_.push_back(*next);
    FindTop(look_up);
    Price(slot);
    slot.paid_micros = Ecpi(candidates_, slot.winner, slot.price_micros);
    top_is_current = !exclusions_.CloseGroup();
  }
}

// The tier that it opens has a candidate that is not barred, so each opening fills a slot.
bool Auction::OpenNextTier() {
  if (!candidates_.tiered()) return false;
  exclusions_.Purge(waiting_ecpi_.data());
  open_ = FindTopTier(candidates_, waiting_ecpi_.data());
  return open_.highest != kNoEcpi;
}

const Auction::Entry* Auction::Best(Leaderboard<Entry>& queue) {
  return queue.Best([this](const Entry& a, const Entry& b) { return Beats(a, b); },
                    [this](const Entry& entry) { return exclusions_.Bars(entry.position); });
}

// Sets top_, and admits all that could beat it. Returns whether the open tier has one.
bool Auction::FindTop(LookUp look_up) {
  for (;;) {
    const Entry* top = Best(by_ecpi_);
    // Without a band a score is at most the eCPI, so nothing under the top's score can win.
    const double highest = top != nullptr ? top->ecpi : open_.highest;
    const double cut = settings_.has_band() ? BandCut(highest)
                       : top != nullptr     ? EntryOf(top->position, highest).score
                                            : highest;
    if (open_.highest == kNoEcpi || open_.highest < cut) {
      top_ = top != nullptr ? std::optional(*top) : std::nullopt;
      return top != nullptr;
    }
    Admit(cut, look_up);
  }
}

void Auction::Admit(double cut, LookUp look_up) {
  const Selection selected =
      SelectAtLeast(candidates_, open_.priority, cut, waiting_ecpi_.data(), positions_.data());
  open_.highest = selected.highest_left;
  std::span<uint32_t> admitted(positions_.data(), selected.count);
  if (!slots_.empty()) {
    size_t count = 0;
    for (const uint32_t i : admitted) {
      if (exclusions_.Bars(i)) {
        waiting_ecpi_[i] = kNoEcpi;
      } else {
        admitted[count++] = i;
      }
    }
    admitted = admitted.first(count);
    // One advertiser may hold all of the next places, which must not take a scan each.
    if (admitted.empty()) exclusions_.Purge(waiting_ecpi_.data());
  }
  EnsureRates(admitted, look_up);
  const auto beats = [this](const Entry& a, const Entry& b) { return Beats(a, b); };
  for (const uint32_t i : admitted) {
    const Entry entry = EntryOf(i, std::exchange(waiting_ecpi_[i], kNoEcpi));
    by_ecpi_.Add({i, entry.ecpi, entry.ecpi}, beats);
    by_score_.Add(entry, beats);
    if (!slots_.empty()) rivals_.push_back(entry);
  }
}

void Auction::EnsureRates(std::span<const uint32_t> positions, LookUp look_up) {
  std::array<uint32_t, kLookUpBatch> batch;
  size_t count = 0;
  for (const uint32_t i : positions) {
    if ((known_[i] & kRate) != 0) continue;
    known_[i] |= kRate;
    batch[count++] = i;
    if (count == batch.size()) look_up({batch.data(), std::exchange(count, 0)}, rates_.data());
  }
  if (count > 0) look_up({batch.data(), count}, rates_.data());
}

double Auction::BandCut(double max_ecpi) const {
  return settings_.has_band() ? (1 - settings_.tau) * max_ecpi : 0;
}

double Auction::EcpiOf(uint32_t position) const {
  return Ecpi(candidates_, position, candidates_.bids_micros[position]);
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

bool Auction::WinsTie(uint32_t a, uint32_t b) {
  const uint64_t hash_a = TieHash(a);
  const uint64_t hash_b = TieHash(b);
  if (hash_a != hash_b) return hash_a > hash_b;
  // Two entries for one ad. Their order in the request must not matter either, so all that can
  // change the result is compared. The eCPI of one micro stands for the probabilities, which a CPM
  // bid or a house ad may give as NaN.
  const auto content = [&](uint32_t i) {
    const Candidates& all = candidates_;
    return std::tuple(Ecpi(all, i, std::min<int64_t>(all.bids_micros[i], 1)), all.bids_micros[i],
                      Candidates::OrZero(all.advertiser_ids, i), -rates_[i].rate, all.bid_type(i),
                      all.own_floor_micros(i), Candidates::OrZero(all.first_price, i),
                      all.exclusion_group(i));
  };
  // Of two that are alike in all that, the first is reported.
  return std::pair(content(a), b) > std::pair(content(b), a);
}

uint64_t Auction::TieHash(uint32_t position) {
  if ((known_[position] & kTieHash) == 0) {
    known_[position] |= kTieHash;
    if (!tie_seed_) tie_seed_ = StableHash(request_id_);
    if (candidates_.numeric()) {
      const fmt::format_int digits(candidates_.numeric_ad_ids[position]);
      tie_hashes_[position] = StableHash({digits.data(), digits.size()}, *tie_seed_);
    } else {
      tie_hashes_[position] = StableHash(*candidates_.ad_ids[position], *tie_seed_);
    }
  }
  return tie_hashes_[position];
}

std::span<const uint32_t> Auction::LookUpAll(LookUp look_up) {
  size_t count = 0;
  for (uint32_t i = 0; i < candidates_.size(); ++i) {
    if ((known_[i] & kRejected) == 0) positions_[count++] = i;
  }
  EnsureRates({positions_.data(), count}, look_up);
  return {positions_.data(), count};
}

Standing Auction::StandingOf(uint32_t position) const {
  if (const std::optional<Standing> barred = exclusions_.Why(position)) return *barred;
  const auto last = static_cast<uint32_t>(slots_.size() - 1);
  const Entry winner = EntryOf(slots_.back().winner, slots_.back().ecpi_micros);
  const Entry loser = EntryOf(position, EcpiOf(position));
  if (candidates_.priority(position) < candidates_.priority(winner.position)) {
    return {v1::LOWER_PRIORITY, last};
  }
  if (loser.ecpi < BandCut(slots_.back().max_ecpi_micros)) return {v1::OUTSIDE_BAND, last};
  if (loser.score != winner.score && settings_.rule != v1::MAX_REVENUE) {
    return {settings_.rule == v1::BOUNDED_LOSS ? v1::HIGHER_HIDE_RATE : v1::LOWER_SCORE, last};
  }
  return {loser.ecpi != winner.ecpi ? v1::LOWER_ECPI : v1::LOST_TIE, last};
}

}  // namespace adrank
