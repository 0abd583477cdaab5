// Finding a user_id that stands for many users, and that the reader does not know as such.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/hash.h"
#include "models/logs/row_counts.h"

namespace adrank {

// The hides of each user. A user's hides of one ad count once, so such an id would hide most of
// the hides of the worst ads.
class HidesByUser {
 public:
  // `user_id` is empty for an anonymous user.
  void Add(std::string_view user_id, double hides) {
    if (hides > 0) hides_[user_id] += hides;
  }
  void Add(const HidesByUser& other);

  std::optional<SharedUser> FindSharedUser() const;

 private:
  StringMap<double> hides_;
};

}  // namespace adrank
