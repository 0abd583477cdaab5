// The user features of a feedback log that has only user ids, from a table of users.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/hide/feature_table.h"

namespace adrank {

// Holds each distinct set of values once, since users are many and kinds of user are few.
class UserTable {
 public:
  // What FeatureColumns::Read would give for a row with these values.
  struct Kind {
    std::string key;
    std::vector<std::optional<double>> numbers;
  };

  explicit UserTable(const FeatureTable& users);

  // Puts the numbers in the bins of `features`, which have their edges. Until then keys hold
  // numbers.
  void Bin(std::span<const Feature> features);

  // Null if the table lacks the user.
  const Kind* Find(std::string_view user_id) const;
  // Every feature of it is "unknown".
  const Kind& unknown() const { return kinds_.front(); }

 private:
  StringMap<uint32_t> kind_of_;
  std::vector<Kind> kinds_;
};

}  // namespace adrank
