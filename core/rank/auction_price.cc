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
//   max( (1 - tau) M,  max_j min(beat_j, e_j / (1 - tau)) )
//
// The first term enters the band. The second either beats each rival or pushes it out of the band.
double Auction::EstimateCriticalEcpi(uint32_t winner) const {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const double rate = rates_[winner].rate;
  const double widen = 1 / (1 - settings_.tau);
  double critical = BandCut(max_ecpi_);
  for (const Entry& rival : contenders_) {
    double beat = rival.ecpi;
    if (settings_.rule == v1::BOUNDED_LOSS && rival.score != -rate) {
      beat = rival.score > -rate ? kNever : 0;
    } else if (settings_.rule == v1::HIDE_PRICED) {
      beat = rival.score + static_cast<double>(settings_.hide_price_micros) * rate;
    } else if (settings_.rule == v1::QUALITY_DISCOUNTED && rate < 1) {
      beat = rival.score / (1 - rate);
    }
    critical = std::max(critical, HasBand() ? std::min(beat, rival.ecpi * widen) : beat);
  }
  return critical;
}

std::optional<Auction::Defeat> Auction::DefeatAt(uint32_t winner, int64_t bid_micros) {
  const Entry entry =
      EntryOf(winner, static_cast<double>(bid_micros) * candidates_.click_probabilities[winner]);
  const double cut = BandCut(std::max(entry.ecpi, max_ecpi_));
  if (entry.ecpi < cut) return Defeat{v1::ENTER_BAND, top_};
  const Entry* strongest = &entry;
  for (const Entry& rival : contenders_) {
    if (rival.ecpi >= cut && Beats(rival, *strongest)) strongest = &rival;
  }
  if (strongest == &entry) return std::nullopt;
  return Defeat{v1::BEAT_RIVAL, strongest->position};
}

void Auction::Price(Slot& slot) {
  const int64_t bid = candidates_.bids_micros[slot.winner];
  const int64_t lowest = std::max<int64_t>(settings_.floor_micros, 1);
  slot.price_micros = bid;
  if (settings_.pricing == v1::FIRST_PRICE) {
    slot.price_basis = v1::FIRST_PRICE_POLICY;
    return;
  }
  if (contenders_.empty() && settings_.floor_micros == 0) {
    slot.price_basis = v1::NO_RIVAL;
    return;
  }

  // Narrow (loses, wins] from the estimate outwards in doubling steps. That is two tries as a rule,
  // and a bisection where rounding has made the estimate poor.
  const double probability = candidates_.click_probabilities[slot.winner];
  const double estimate =
      contenders_.empty() ? 0 : std::ceil(EstimateCriticalEcpi(slot.winner) / probability);
  auto next = static_cast<int64_t>(
      std::clamp(estimate, static_cast<double>(lowest), static_cast<double>(bid)));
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
  if (!binding) {
    slot.price_basis = v1::FLOOR;
    return;
  }
  slot.price_rival = binding->rival;
  slot.price_basis = binding->basis;
  if (wins > bid) {
    slot.price_basis = v1::CAPPED_AT_BID;
  } else if (ecpi_[binding->rival] < BandCut(static_cast<double>(wins) * probability)) {
    slot.price_basis = v1::KEEP_RIVAL_OUT_OF_BAND;
  }
}

}  // namespace adrank
