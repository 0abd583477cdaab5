// Which candidates the winners so far keep out of later slots.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/rank/candidates.h"

namespace adrank {

// How a candidate fared, and in which slot.
struct Standing {
  v1::Outcome outcome;
  uint32_t slot;
};

// An ad wins at most one slot, and so do an advertiser and an exclusion group. A winner's group is
// closed in a step of its own, because its members still set the winner's price.
class Exclusions {
 public:
  Exclusions();

  // `candidates` stays valid until the next Clear.
  void Clear(const Candidates& candidates);

  // Bars the next slot's winner, the other entries for its ad, and its advertiser's ads.
  void AddWinner(uint32_t position);
  // Bars the group of the last winner. Returns false if it is in none.
  bool CloseGroup();

  bool Bars(uint32_t position) const;
  // The first slot that bars a candidate, and how.
  std::optional<Standing> Why(uint32_t position) const;

  // Sets the barred candidates' entries in `ecpi` to kNoEcpi. A winner that an earlier call dealt
  // with is not searched for again.
  void Purge(double* ecpi);

 private:
  // The slot won by a candidate's ad, advertiser or closed group, or the highest number.
  uint32_t SlotOfAd(uint32_t position) const;
  uint32_t SlotOfAdvertiser(uint32_t position) const;
  uint32_t SlotOfGroup(uint32_t position) const;

  // Equal ads have equal keys.
  uint64_t AdKey(uint32_t position) const;
  bool SameAd(uint32_t a, uint32_t b) const;

  const Candidates* candidates_ = nullptr;
  // By slot.
  std::vector<uint32_t> winners_;
  std::vector<uint64_t> ad_keys_;
  std::vector<uint64_t> advertisers_;
  std::vector<uint64_t> groups_;
  size_t purged_winners_ = 0;
  size_t purged_groups_ = 0;
};

}  // namespace adrank
