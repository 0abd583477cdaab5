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

constexpr uint32_t kNoSlot = UINT32_MAX;

uint32_t SlotOf(std::span<const uint64_t> by_slot, uint64_t value) {
  const size_t slot = Find(by_slot, value);
  return slot < by_slot.size() ? slot : kNoSlot;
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

bool Exclusions::Bars(uint32_t position) const {
  return !winners_.empty() && std::min({SlotOfAd(position), SlotOfAdvertiser(position),
                                        SlotOfGroup(position)}) != kNoSlot;
}

std::optional<Standing> Exclusions::Why(uint32_t position) const {
  const uint32_t of_ad = SlotOfAd(position);
  const uint32_t of_advertiser = SlotOfAdvertiser(position);
  const uint32_t slot = std::min({of_ad, of_advertiser, SlotOfGroup(position)});
  if (slot == kNoSlot) return std::nullopt;
  return Standing{winners_[slot] == position ? v1::WON
                  : slot == of_ad            ? v1::SAME_AD_WON
                  : slot == of_advertiser    ? v1::SAME_ADVERTISER_WON
                                             : v1::SAME_GROUP_WON,
                  slot};
}

uint32_t Exclusions::SlotOfAd(uint32_t position) const {
  const uint64_t key = AdKey(position);
  for (uint32_t slot = 0; slot < ad_keys_.size(); ++slot) {
    if (ad_keys_[slot] == key && SameAd(winners_[slot], position)) return slot;
  }
  return kNoSlot;
}

uint32_t Exclusions::SlotOfAdvertiser(uint32_t position) const {
  return advertisers_.empty() ? kNoSlot
                              : SlotOf(advertisers_, candidates_->advertiser_ids[position]);
}

uint32_t Exclusions::SlotOfGroup(uint32_t position) const {
  const uint64_t group = groups_.empty() ? 0 : candidates_->exclusion_group(position);
  return group == 0 ? kNoSlot : SlotOf(groups_, group);
}

void Exclusions::Purge(double* ecpi) {
  const auto purge_equal = [&](std::span<const uint64_t> ids, uint32_t winner) {
    if (ids.empty()) return;
    for (size_t i = Find(ids, ids[winner]); i < ids.size(); i = Find(ids, ids[winner], i + 1)) {
      ecpi[i] = kNoEcpi;
    }
  };
  for (; purged_winners_ < winners_.size(); ++purged_winners_) {
    const uint32_t winner = winners_[purged_winners_];
    purge_equal(candidates_->numeric_ad_ids, winner);
    purge_equal(candidates_->advertiser_ids, winner);
    for (uint32_t i = 0; i < candidates_->ad_ids.size(); ++i) {
      if (SameAd(winner, i)) ecpi[i] = kNoEcpi;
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
