// The critical price: the smallest whole bid with which a winner would still have won its slot.
//
// Winning is monotone in the bid under every rule. A formula gives the critical eCPI up to rounding
// and ties; the rule itself is then tried on the neighbouring bids, so the result is exact.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/rank/auction.h"

namespace adrank {

// With M the best rival eCPI, and beat_j the eCPI at which the rule prefers the winner to rival j:
//
//   max( floor,  (1 - tau) M,  max_j min(beat_j, e_j / (1 - tau)) )
//
// The second term enters the band. The third either beats each rival or pushes it out of the band.
double Auction::EstimateCriticalEcpi(uint32_t winner) const {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const double rate = rates_[winner].rate;
  const double widen = 1 / (1 - settings_.tau);
  double critical = std::max(settings_.floor_ecpi_micros(), top_ ? BandCut(top_->ecpi) : 0);
  for (const Entry& rival : rivals_) {
    double beat = rival.ecpi;
    if (settings_.rule == v1::BOUNDED_LOSS && rival.score != -rate) {
      beat = rival.score > -rate ? kNever : 0;
    } else if (settings_.rule == v1::HIDE_PRICED) {
      beat = rival.score + static_cast<double>(settings_.hide_price_micros) * rate;
    } else if (settings_.rule == v1::QUALITY_DISCOUNTED && rate < 1) {
      beat = rival.score / (1 - rate);
    }
    critical = std::max(critical, settings_.has_band() ? std::min(beat, rival.ecpi * widen) : beat);
  }
  return critical;
}

std::optional<Auction::Defeat> Auction::DefeatAt(uint32_t winner, int64_t bid_micros) {
  const Entry entry = EntryOf(winner, Ecpi(candidates_, winner, bid_micros));
  if (entry.ecpi < settings_.floor_ecpi_micros()) return Defeat{v1::FLOOR, std::nullopt};
  if (!top_) return std::nullopt;
  const double cut = BandCut(std::max(entry.ecpi, top_->ecpi));
  if (entry.ecpi < cut) return Defeat{v1::ENTER_BAND, top_->position};
  const Entry* strongest = &entry;
  for (const Entry& rival : rivals_) {
    if (rival.ecpi >= cut && Beats(rival, *strongest)) strongest = &rival;
  }
  if (strongest == &entry) return std::nullopt;
  return Defeat{v1::BEAT_RIVAL, strongest->position};
}

void Auction::Price(Slot& slot) {
  const int64_t bid = candidates_.bids_micros[slot.winner];
  slot.price_micros = bid;
  const int64_t floor =
      std::max(candidates_.own_floor_micros(slot.winner),
               candidates_.bid_type(slot.winner) == v1::CPC ? settings_.floor_micros : 0);
  const bool unopposed = !top_ && floor == 0 && settings_.floor_cpm_micros == 0;
  slot.price_basis = bid == 0                               ? v1::HOUSE_AD
                     : settings_.pricing == v1::FIRST_PRICE ? v1::FIRST_PRICE_POLICY
                     : Candidates::OrZero(candidates_.first_price, slot.winner)
                         ? v1::FIRST_PRICE_CANDIDATE
                     : unopposed ? v1::NO_RIVAL
                                 : v1::FLOOR;
  if (slot.price_basis != v1::FLOOR) return;

  // Narrow (loses, wins] from the estimate outwards in doubling steps. That is two tries as a rule,
  // and a bisection where rounding has made the estimate poor. It is NaN if eCPIs underflow to 0.
  const int64_t lowest = std::max<int64_t>(floor, 1);
  const double estimate =
      std::ceil(EstimateCriticalEcpi(slot.winner) / Ecpi(candidates_, slot.winner, 1));
  int64_t next = estimate > static_cast<double>(lowest)
                     ? static_cast<int64_t>(std::min(estimate, static_cast<double>(bid)))
                     : lowest;
  int64_t loses = lowest - 1;
  int64_t wins = bid + 1;
  std::optional<Defeat> binding;
  for (int64_t step = 1; wins - loses > 1; step = std::min(2 * step, bid)) {
    if (const std::optional<Defeat> defeat = DefeatAt(slot.winner, next)) {
      binding = defeat;
      loses = next;
      next += step;
    } else {
      wins = next;
      next -= step;
    }
    if (next <= loses || next >= wins) next = loses + (wins - loses) / 2;
  }

  slot.price_micros = std::min(wins, bid);
  if (!binding || !binding->rival) return;
  slot.price_rival = binding->rival;
  slot.price_basis = binding->basis;
  if (wins > bid) {
    slot.price_basis = v1::CAPPED_AT_BID;
  } else if (EcpiOf(*binding->rival) < BandCut(Ecpi(candidates_, slot.winner, wins))) {
    slot.price_basis = v1::KEEP_RIVAL_OUT_OF_BAND;
  }
}

double Auction::PaidMicros() const {
  double sum = 0;
  for (const Slot& slot : slots_) sum += slot.paid_micros;
  return sum;
}

}  // namespace adrank
