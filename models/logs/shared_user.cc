#include "models/logs/shared_user.h"

namespace adrank {
namespace {

// No one person has a fifth of a network's hides, unless there are only a handful.
constexpr double kSuspectShare = 0.2;
constexpr double kMinSuspectHides = 20;

}  // namespace

void HidesByUser::Add(const HidesByUser& other) {
  for (const auto& [user_id, hides] : other.hides_) hides_[user_id] += hides;
}

std::optional<SharedUser> HidesByUser::FindSharedUser() const {
  SharedUser most;
  for (const auto& [user_id, hides] : hides_) {
    most.all_hides += hides;
    if (user_id.empty() || std::tie(hides, user_id) < std::tie(most.hides, most.user_id)) continue;
    most.user_id = user_id;
    most.hides = hides;
  }
  if (most.hides < std::max(kMinSuspectHides, kSuspectShare * most.all_hides)) return std::nullopt;
  return most;
}

}  // namespace adrank
