#include "core/base/spelling.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <vector>

namespace adrank {
namespace {

// The optimal string alignment distance. With d[i][j] that of the first i and the first j letters:
//
//   d[i][j] = min(d[i-1][j] + 1, d[i][j-1] + 1, d[i-1][j-1] + (a_i != b_j), d[i-2][j-2] + 1 for a
//   swap)
size_t Slips(const std::string& a, const std::string& b) {
  std::vector d(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      d[i][j] = std::min(
          {d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> LikelyMeant(std::string_view given, std::span<const std::string> names) {
  // Beyond one slip in three letters, a suggestion is more often noise than help.
  constexpr size_t kLettersPerSlip = 3;
  std::optional<std::string> best;
  size_t fewest = SIZE_MAX;
  for (const std::string& name : names) {
    const size_t allowed = std::max<size_t>(1, name.size() / kLettersPerSlip);
    if (given.size() > name.size() + allowed) continue;
    const size_t slips =
        Slips(absl::AsciiStrToLower(std::string(given)), absl::AsciiStrToLower(name));
    if (slips > allowed || slips >= fewest) continue;
    fewest = slips;
    best = name;
  }
  return best;
}

}  // namespace adrank
