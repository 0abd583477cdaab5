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

namespace adrank {

// Holds the working memory, which only grows: once it has seen its largest auction it does not
// allocate. Not thread-safe.
class Auction {
 public:
  // Sets rates[i] for each i of `positions`. Only candidates that could win or set a price are
  // asked for, each once, and several at a time so that their cache misses overlap.
  using LookUp = absl::FunctionRef<void(std::span<const uint32_t> positions, HideRate* rates)>;

  struct Slot {
    uint32_t winner;
    uint32_t top;  // The candidate that MAX_REVENUE would have put here.
    int64_t price_micros;
    double ecpi_micros;
    double max_ecpi_micros;
    v1::PriceBasis price_basis;
    std::optional<uint32_t> price_rival;
  };

  struct Rejection {
    uint32_t position;
    v1::RejectReason reason;
  };

  struct Standing {
    v1::Outcome outcome;
    uint32_t slot;
  };

  // Rejects the candidates that are invalid or under the floor. The arrays have equal lengths, and
  // they and `request_id` stay valid until the next Start. `settings` are within their ranges.
  void Start(const Candidates& candidates, const AuctionSettings& settings,
             std::string_view request_id);

  // Between Start and Run: rejects a candidate, or gives its rate so that it is not looked up.
  void Reject(uint32_t position, v1::RejectReason reason);
  void SetHideRate(uint32_t position, HideRate rate);

  void Run(LookUp look_up);

  // After Run.
  std::span<const Slot> slots() const { return slots_; }
  std::span<const Rejection> rejections() const { return rejections_; }
  // Known for each slot's winner and top; for all that were not rejected after LookUpAll.
  const HideRate& hide_rate(uint32_t position) const { return rates_[position]; }
  double EcpiOf(uint32_t position) const;

  // Returns the positions of the candidates that were not rejected.
  std::span<const uint32_t> LookUpAll(LookUp look_up);
  // How one of those fared.
  Standing StandingOf(uint32_t position);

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
    uint32_t rival;
  };

  bool HasBand() const;
  double BandCut(double max_ecpi) const;
  Entry EntryOf(uint32_t position, double ecpi) const;
  bool Beats(const Entry& a, const Entry& b);
  bool WinsTie(uint32_t a, uint32_t b);
  uint64_t TieHash(uint32_t position);
  bool SameAd(uint32_t a, uint32_t b) const;
  bool SameAdvertiser(uint32_t a, uint32_t b) const;

  void Select(double cut, LookUp look_up);
  void EnsureRates(LookUp look_up);
  void FindContenders(LookUp look_up);
  void Withdraw(uint32_t winner);

  void Price(Slot& slot);
  double EstimateCriticalEcpi(uint32_t winner) const;
  std::optional<Defeat> DefeatAt(uint32_t winner, int64_t bid_micros);

  Candidates candidates_;
  AuctionSettings settings_;
  std::string_view request_id_;

  // By position.
  std::vector<double> ecpi_;
  std::vector<uint8_t> known_;
  std::vector<HideRate> rates_;
  std::vector<uint64_t> tie_hashes_;

  // Of the candidates still in: the highest eCPI, who has it, and all who could win the next slot.
  double max_ecpi_ = 0;
  uint32_t top_ = 0;
  std::vector<Entry> contenders_;

  std::vector<uint32_t> positions_;
  std::span<const uint32_t> selected_;  // The front of positions_.
  std::vector<uint32_t> wanted_;
  std::vector<Slot> slots_;
  std::vector<Rejection> rejections_;
};

}  // namespace adrank
