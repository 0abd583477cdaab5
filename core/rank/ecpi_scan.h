// The loops of an auction that touch every candidate, in SIMD chosen at run time. Every target
// gives the same bits.
#pragma once

#include <cstdint>
#include <span>

namespace adrank {

// The eCPI of a candidate that is out of the auction. A real one is above 0.
inline constexpr double kOutOfAuction = -1;

// Sets ecpi[i] to bid x probability, or to kOutOfAuction where the bid is outside
// [min_bid_micros, kMaxMoneyMicros] or the probability is outside (0, 1]. Returns how many are out.
size_t ComputeEcpi(std::span<const int64_t> bids_micros, std::span<const double> probabilities,
                   int64_t min_bid_micros, double* ecpi);

// The highest of `ecpi`, or kOutOfAuction if there is none.
double MaxEcpi(std::span<const double> ecpi);

// Writes the positions where ecpi[i] >= cut, ascending, and returns how many there are.
size_t SelectAtLeast(std::span<const double> ecpi, double cut, uint32_t* positions);

}  // namespace adrank
