#include "core/rank/candidates.h"

#include <string_view>

#include "core/model/limits.h"

namespace adrank {
namespace {

template <typename Field>
auto SpanOf(const Field& field) {
  return std::span(field.data(), field.size());
}

}  // namespace

Candidates CandidatesOf(const v1::RankRequest& request) {
  return {.ad_ids = SpanOf(request.ad_ids()),
          .numeric_ad_ids = SpanOf(request.numeric_ad_ids()),
          .bids_micros = SpanOf(request.bids_micros()),
          .click_probabilities = SpanOf(request.click_probabilities()),
          .advertiser_ids = SpanOf(request.advertiser_ids()),
          .bid_types = SpanOf(request.bid_types()),
          .conversion_probabilities = SpanOf(request.conversion_probabilities()),
          .candidate_floors_micros = SpanOf(request.candidate_floors_micros()),
          .first_price = SpanOf(request.first_price()),
          .priorities = SpanOf(request.priorities()),
          .exclusion_groups = SpanOf(request.exclusion_groups())};
}

absl::Status CheckShape(const Candidates& candidates) {
  if (!candidates.ad_ids.empty() && !candidates.numeric_ad_ids.empty()) {
    return Invalid("both ad_ids and numeric_ad_ids are set; give one of them");
  }
  const size_t count = candidates.ad_ids.size() + candidates.numeric_ad_ids.size();
  const std::string_view ids = candidates.numeric_ad_ids.empty() ? "ad_ids" : "numeric_ad_ids";
  if (count > kMaxCandidates) {
    return Invalid("{} has {} entries; the limit is {}", ids, count, kMaxCandidates);
  }
  const char* wrong_field = nullptr;
  size_t wrong_size = 0;
  const auto fits = [&](const char* field, size_t size, bool optional = true) {
    wrong_field = field;
    wrong_size = size;
    return size == count || (optional && size == 0);
  };
  // With bid types, the bids may all be CPM, and so need no click probabilities.
  if (fits("bids_micros", candidates.bids_micros.size(), false) &&
      fits("click_probabilities", candidates.click_probabilities.size(),
           !candidates.bid_types.empty()) &&
      fits("advertiser_ids", candidates.advertiser_ids.size()) &&
      fits("bid_types", candidates.bid_types.size()) &&
      fits("conversion_probabilities", candidates.conversion_probabilities.size()) &&
      fits("candidate_floors_micros", candidates.candidate_floors_micros.size()) &&
      fits("first_price", candidates.first_price.size()) &&
      fits("priorities", candidates.priorities.size()) &&
      fits("exclusion_groups", candidates.exclusion_groups.size())) {
    return absl::OkStatus();
  }
  return Invalid("{} has {} entries but {} has {}; give one per candidate", wrong_field, wrong_size,
                 ids, count);
}

}  // namespace adrank
