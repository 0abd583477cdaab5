// The one rule by which text becomes an id or the level of a feature. The log reader and the server
// both follow it, so that a click or an ad means the same in a log and in a request.
#pragma once

#include <span>
#include <string_view>

#include "core/base/hash.h"

namespace adrank {

// Whether `text` is one of the ways in which exports write "no value": empty, NULL, \N, NA...
bool IsMissing(std::string_view text);

// The id of an app, a segment or an ad. Ids are compared byte for byte, except for what an export
// adds: padding, and the ".0" that a data frame gives whole numbers once a column has a gap. A
// missing value is the empty id, but "NA" is a name, as of North America or Namibia.
std::string_view CanonicalId(std::string_view text);

// The entry for an id, or null. A hand-written model or policy may hold any spelling, so the id is
// tried as written first.
template <typename Map>
const typename Map::mapped_type* FindById(const Map& map, std::string_view id) {
  if (const auto* found = FindOrNull(map, id)) return found;
  const std::string_view canonical = CanonicalId(id);
  return canonical.size() == id.size() ? nullptr : FindOrNull(map, canonical);
}

inline constexpr std::string_view kUnknownLevel = "unknown";
// Where a feature has this level, it stands for every value that has none of its own.
inline constexpr std::string_view kOtherLevel = "(other)";

// The level of a categorical value. Spellings that differ only by the program that exported them
// are one level: " a " and "a", "3.0" and "3", "TRUE" and "true", NULL and "unknown".
std::string_view CategoricalLevel(std::string_view value);

// The number of `edges` at or below `value`.
size_t BinOf(std::span<const double> edges, double value);

}  // namespace adrank
