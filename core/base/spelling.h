// Finding the name that a user most likely meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace adrank {

// The one of `names` that is the fewest slips of the keyboard from `given`, if any is near enough.
// Case does not count, and two letters that have changed places are one slip.
std::optional<std::string> LikelyMeant(std::string_view given, std::span<const std::string> names);

}  // namespace adrank
