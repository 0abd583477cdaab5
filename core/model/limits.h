// The limits that the API and the files state.
#pragma once

#include <cstddef>
#include <cstdint>

namespace adrank {

// A bid times a factor in millionths still fits in int64, and a bid is exact as a double.
inline constexpr int64_t kMaxMoneyMicros = 1'000'000'000'000;
// Hide rates are near 0.1%, so a hide has to be able to cost a thousand bids.
inline constexpr int64_t kMaxHidePriceMicros = 1000 * kMaxMoneyMicros;
inline constexpr int32_t kMillion = 1'000'000;

inline constexpr int kMaxCandidates = 10'000;
inline constexpr int kMaxClicks = 10'000;
inline constexpr int kMaxSlots = 100;
inline constexpr int kMaxBatchRequests = 1'000;
inline constexpr int kMaxMessageBytes = 4 << 20;
inline constexpr int kMaxNamedPolicies = 100;
inline constexpr int kMaxVersionLength = 64;
// A winner token carries the ids of its request, app and ad, and has to fit in a URL.
inline constexpr size_t kMaxTokenIdBytes = 128;
// A year. A token that lives for ever can be replayed once a ledger has forgotten its key.
inline constexpr int64_t kMaxTokenAgeSeconds = 366 * 86'400;

// Longer dwell is always a valid click, and stays out of the mixtures.
inline constexpr int32_t kMaxDwellMs = 600'000;
// An app with fewer measured clicks is not discounted.
inline constexpr int64_t kMinClicksForDiscount = 40;

}  // namespace adrank
