// What a bid is worth, and the loops of an auction that touch every candidate. They run in SIMD
// chosen at run time, and every instruction set gives the same bits.
#pragma once

#include <cstdint>
#include <span>

#include "core/model/auction_settings.h"
#include "core/rank/candidates.h"

namespace adrank {

// The eCPI, or expected micros per impression, of a valid candidate if it bid `bid_micros`:
//
//   CPC: bid x p_click      CPM: bid / 1,000      CPA: bid x p_click x p_conversion
//
// It never falls as the bid rises. Given a price, it is what the impression is expected to pay.
double Ecpi(const Candidates& candidates, size_t position, int64_t bid_micros);

// Stands in an array of eCPIs for a candidate that is not there. A real eCPI is 0 or more.
inline constexpr double kNoEcpi = -1;

// The highest priority that has a candidate, and the highest eCPI of that priority.
struct TopTier {
  double priority;
  double highest;  // kNoEcpi if there is no candidate.
};

struct EcpiScan {
  TopTier top;
  bool any_out;
};

// Sets ecpi[i] to each candidate's eCPI, or to kNoEcpi where WhyOut has a reason.
EcpiScan ComputeEcpi(const Candidates& candidates, const AuctionSettings& settings, double* ecpi);

// What is wrong with a candidate that ComputeEcpi left out.
v1::RejectReason WhyOut(const Candidates& candidates, size_t position);

// `ecpi` is by position in `candidates`, here and below.
TopTier FindTopTier(const Candidates& candidates, const double* ecpi);

struct Selection {
  size_t count;
  double highest_left;  // In that tier. kNoEcpi if none is left.
};

// Writes the positions of that priority where ecpi[i] >= cut, ascending.
Selection SelectAtLeast(const Candidates& candidates, double priority, double cut,
                        const double* ecpi, uint32_t* positions);

}  // namespace adrank
