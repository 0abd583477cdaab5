#include "core/rank/exclusions.h"

#include <algorithm>

#include "core/base/hash.h"
#include "core/model/limits.h"
#include "core/rank/ecpi_scan.h"

namespace adrank {
namespace {

// The first position from `from` on that holds `value`, or the size.
size_t Find(std::span<const uint64_t> values, uint64_t value, size_t from = 0) {
  return std::find(values.begin() + static_cast<ptrdiff_t>(from), values.end(), value) -
         values.begin();
}

}  // namespace

Exclusions::Exclusions() {
  winners_.reserve(kMaxSlots);
  for (auto* ids : {&ad_keys_, &advertisers_, &groups_}) ids->reserve(kMaxSlots);
}

void Exclusions::Clear(const Candidates& candidates) {
  candidates_ = &candidates;
  winners_.clear();
  for (auto* ids : {&ad_keys_, &advertisers_, &groups_}) ids->clear();
  purged_winners_ = purged_groups_ = 0;
}

void Exclusions::AddWinner(uint32_t position) {
  winners_.push_back(position);
  ad_keys_.push_back(AdKey(position));
  if (!candidates_->advertiser_ids.empty())
    advertisers_.push_back(candidates_->advertiser_ids[position]);
}

bool Exclusions::CloseGroup() {
  return groups_.emplace_back(candidates_->exclusion_group(winners_.back())) != 0;
}

std::optional<Standing> Exclusions::Why(uint32_t position) const {
  std::optional<Standing> first;
  const auto consider = [&](size_t slot, size_t slots, v1::Outcome outcome) {
    if (slot < slots && (!first || slot < first->slot))
      first = {outcome, static_cast<uint32_t>(slot)};
  };
  const uint64_t key = AdKey(position);
  size_t slot = Find(ad_keys_, key);
  while (slot < winners_.size() && !SameAd(winners_[slot], position))
    slot = Find(ad_keys_, key, slot + 1);
  if (slot < winners_.size()) {
    consider(slot, winners_.size(), winners_[slot] == position ? v1::WON : v1::SAME_AD_WON);
  }
  if (!advertisers_.empty()) {
    consider(Find(advertisers_, candidates_->advertiser_ids[position]), advertisers_.size(),
             v1::SAME_ADVERTISER_WON);
  }
  if (const uint64_t group = candidates_->exclusion_group(position); group != 0) {
    consider(Find(groups_, group), groups_.size(), v1::SAME_GROUP_WON);
  }
  return first;
}

void Exclusions::Purge(double* ecpi, double* more_ecpi) {
  const auto purge_equal = [&](std::span<const uint64_t> ids, uint32_t winner) {
    if (ids.empty()) return;
    for (size_t i = Find(ids, ids[winner]); i < ids.size(); i = Find(ids, ids[winner], i + 1)) {
      ecpi[i] = more_ecpi[i] = kNoEcpi;
    }
  };
  for (; purged_winners_ < winners_.size(); ++purged_winners_) {
    const uint32_t winner = winners_[purged_winners_];
    purge_equal(candidates_->numeric_ad_ids, winner);
    purge_equal(candidates_->advertiser_ids, winner);
    for (uint32_t i = 0; i < candidates_->ad_ids.size(); ++i) {
      if (SameAd(winner, i)) ecpi[i] = more_ecpi[i] = kNoEcpi;
    }
  }
  for (; purged_groups_ < groups_.size(); ++purged_groups_) {
    if (groups_[purged_groups_] != 0)
      purge_equal(candidates_->exclusion_groups, winners_[purged_groups_]);
  }
}

uint64_t Exclusions::AdKey(uint32_t position) const {
  return candidates_->numeric() ? candidates_->numeric_ad_ids[position]
                                : StableHash(*candidates_->ad_ids[position]);
}

bool Exclusions::SameAd(uint32_t a, uint32_t b) const {
  if (candidates_->numeric())
    return candidates_->numeric_ad_ids[a] == candidates_->numeric_ad_ids[b];
  // Ids of one network tend to share their length and their start, so try the end first.
  const std::string& one = *candidates_->ad_ids[a];
  const std::string& other = *candidates_->ad_ids[b];
  return one.size() == other.size() && (one.empty() || one.back() == other.back()) && one == other;
}

}  // namespace adrank
