// One auction: who wins each slot, and at what price.
//
//   Auction auction;  // One per thread, reused.
//   auction.Start(candidates, settings, request_id);
//   auction.Run(look_up_hide_rates);
//   for (const Auction::Slot& slot : auction.slots()) Show(slot.winner, slot.price_micros);
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/model/auction_settings.h"
#include "core/rank/candidates.h"
#include "core/rank/ecpi_scan.h"
#include "core/rank/exclusions.h"
#include "core/rank/leaderboard.h"

namespace adrank {

// Holds the working memory, which only grows: once it has seen its largest auction it does not
// allocate. Not thread-safe.
//
// Most candidates are far from the top, and are touched only by SIMD scans of their eCPI. A
// candidate *waits* until its tier is open and it is within reach of the highest eCPI. Then it is
// *admitted*: its hide rate is looked up, and it joins two queues, by eCPI and by the rule's score.
// The highest eCPI only falls from slot to slot, so an admitted candidate stays within reach.
class Auction {
 public:
  // Sets rates[i] for each i of `positions`. Only candidates that could win or set a price are
  // asked for, each once, and several at a time so that their cache misses overlap.
  using LookUp = absl::FunctionRef<void(std::span<const uint32_t> positions, HideRate* rates)>;

  struct Slot {
    uint32_t winner;
    uint32_t top;          // The candidate that MAX_REVENUE would have put here.
    int64_t price_micros;  // In the unit of the winner's bid.
    double ecpi_micros;
    double max_ecpi_micros;
    double paid_micros;  // The eCPI of the price: what the impression is expected to pay.
    v1::PriceBasis price_basis;
    std::optional<uint32_t> price_rival;
  };

  struct Rejection {
    uint32_t position;
    v1::RejectReason reason;
  };

  // Rejects the candidates that are invalid or under a floor. The arrays and `request_id` stay
  // valid until the next Start. `settings` are within their ranges.
  void Start(const Candidates& candidates, const AuctionSettings& settings,
             std::string_view request_id);

  // Between Start and Run: rejects a candidate, or gives its rate so that it is not looked up.
  void Reject(uint32_t position, v1::RejectReason reason);
  void SetHideRate(uint32_t position, HideRate rate);

  void Run(LookUp look_up);

  // The rest is for after Run. Rejections are in the order of the candidates.
  std::span<const Slot> slots() const { return slots_; }
  std::span<const Rejection> rejections() const { return rejections_; }
  // What all the slots are expected to pay.
  double PaidMicros() const;
  // Known for each slot's winner and top; for all that were not rejected after LookUpAll.
  const HideRate& hide_rate(uint32_t position) const { return rates_[position]; }
  // The eCPI of a candidate that was not rejected.
  double EcpiOf(uint32_t position) const;

  // Returns the positions of the candidates that were not rejected.
  std::span<const uint32_t> LookUpAll(LookUp look_up);
  // How one of those fared.
  Standing StandingOf(uint32_t position) const;

 private:
  // What is known about a candidate so far, as bits.
  enum Known : uint8_t { kRate = 1, kTieHash = 2, kRejected = 4 };

  // A candidate at some eCPI: its own, or that of a bid being tried.
  struct Entry {
    uint32_t position;
    double ecpi;
    double score;
  };

  // Why a bid would lose.
  struct Defeat {
    v1::PriceBasis basis;
    std::optional<uint32_t> rival;
  };

  // The rule, in auction.cc.
  double BandCut(double max_ecpi) const;
  Entry EntryOf(uint32_t position, double ecpi) const;
  bool Beats(const Entry& a, const Entry& b) {
    if (a.score != b.score) return a.score > b.score;
    if (a.ecpi != b.ecpi) return a.ecpi > b.ecpi;
    return WinsTie(a.position, b.position);
  }
  bool WinsTie(uint32_t a, uint32_t b);
  uint64_t TieHash(uint32_t position);

  // The search, in auction.cc.
  bool OpenNextTier();
  const Entry* Best(Leaderboard<Entry>& queue);
  bool FindTop(LookUp look_up);
  void Admit(double cut, LookUp look_up);
  void EnsureRates(std::span<const uint32_t> positions, LookUp look_up);

  // The price, in auction_price.cc.
  void Price(Slot& slot);
  double EstimateCriticalEcpi(uint32_t winner) const;
  std::optional<Defeat> DefeatAt(uint32_t winner, int64_t bid_micros);

  Candidates candidates_;
  AuctionSettings settings_;
  std::string_view request_id_;
  std::optional<uint64_t> tie_seed_;

  // By position.
  std::vector<double> waiting_ecpi_;  // kNoEcpi for a candidate that does not wait.
  std::vector<uint8_t> known_;
  std::vector<HideRate> rates_;
  std::vector<uint64_t> tie_hashes_;

  TopTier open_ = {};  // No candidate that waits in the open tier is above its highest eCPI.
  Leaderboard<Entry> by_ecpi_;
  Leaderboard<Entry> by_score_;
  Exclusions exclusions_;
  std::optional<Entry> top_;   // The highest eCPI of the open tier that is not barred.
  std::vector<Entry> rivals_;  // Those that can set the price of the slot being priced.

  std::vector<uint32_t> positions_;
  std::vector<Slot> slots_;
  std::vector<Rejection> rejections_;
};

}  // namespace adrank
