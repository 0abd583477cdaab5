// A hash that is the same in every process and release, and a map keyed by strings.
#pragma once

#include <absl/container/flat_hash_map.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace adrank {

inline uint64_t StableHash(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return StableHash(text); }
};

// Unlike Abseil's default in builds with a string_view of its own, it takes std::string_view.
template <typename Value>
using StringMap = absl::flat_hash_map<std::string, Value, StringHash, std::equal_to<>>;

// The value under `key`, or null.
template <typename Map, typename Key>
const typename Map::mapped_type* FindOrNull(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace adrank
