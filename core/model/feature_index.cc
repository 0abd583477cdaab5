#include "core/model/feature_index.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "core/base/written_number.h"
#include "core/model/values.h"

namespace adrank {
namespace {

// Room for a value in lower case. A longer value has to match as it is written.
using LowerCaseBuffer = std::array<char, 256>;

std::string_view InLowerCase(std::string_view value, LowerCaseBuffer& buffer) {
  if (value.size() > buffer.size()) return value;
  std::ranges::transform(value, buffer.begin(), absl::ascii_tolower);
  return {buffer.data(), value.size()};
}

bool SameName(std::string_view a, std::string_view b) {
  const auto next_letter = [](std::string_view& name) -> int {
    name.remove_prefix(std::min(name.find_first_not_of(" _-"), name.size()));
    if (name.empty()) return EOF;
    const auto letter = static_cast<unsigned char>(absl::ascii_tolower(name.front()));
    name.remove_prefix(1);
    return letter;
  };
  for (int letter = next_letter(a); letter == next_letter(b); letter = next_letter(a)) {
    if (letter == EOF) return true;
  }
  return false;
}

}  // namespace

FeatureIndex::Feature::Feature(const v1::FeatureModel::Feature& source)
    : name_(source.name()), bin_edges_(source.bin_edges().begin(), source.bin_edges().end()) {
  levels_.reserve(source.levels_size());
  for (const auto& level : source.levels()) {
    levels_.emplace(level.value(), coefficients_.size());
    coefficients_.push_back(level.coefficient());
  }
  coefficients_.push_back(source.default_coefficient());

  // Where levels differ only in case, a third spelling gets the worst of them.
  StringMap<uint32_t> respelt;
  LowerCaseBuffer buffer;
  for (const auto& [value, level] : levels_) {
    const std::string_view lower = InLowerCase(CategoricalLevel(value), buffer);
    if (lower == value) continue;
    uint32_t& kept = respelt.try_emplace(lower, level).first->second;
    kept = Worse(kept, level);
  }
  levels_.merge(respelt);

  const auto level_or = [&](std::string_view value, uint32_t otherwise) {
    const uint32_t* level = FindOrNull(levels_, value);
    return level != nullptr ? *level : otherwise;
  };
  other_ = level_or(kOtherLevel, none());
  for (size_t bin = 0; source.binned() && bin <= bin_edges_.size(); ++bin)
    bin_levels_.push_back(level_or(std::to_string(bin), other_));
}

std::optional<uint32_t> FeatureIndex::Feature::LevelOf(std::string_view value) const {
  if (bin_levels_.empty()) {
    if (const uint32_t* level = FindOrNull(levels_, value)) return *level;
  }
  value = CategoricalLevel(value);
  if (!bin_levels_.empty() && value != kUnknownLevel) {
    const absl::StatusOr<double> number = ParseWrittenNumber(value);
    if (!number.ok()) return std::nullopt;
    return bin_levels_[BinOf(bin_edges_, *number)];
  }
  LowerCaseBuffer buffer;
  const uint32_t* level = FindOrNull(levels_, value);
  if (level == nullptr) level = FindOrNull(levels_, InLowerCase(value, buffer));
  return level != nullptr ? *level : other_;
}

FeatureIndex::FeatureIndex(
    const google::protobuf::RepeatedPtrField<v1::FeatureModel::Feature>& features)
    : features_(features.begin(), features.end()) {}

std::optional<size_t> FeatureIndex::Find(std::string_view name) const {
  // A model has a handful of features, so comparing them all is quicker than hashing.
  for (size_t i = 0; i < features_.size(); ++i) {
    if (features_[i].name() == name) return i;
  }
  for (size_t i = 0; i < features_.size(); ++i) {
    if (SameName(features_[i].name(), name)) return i;
  }
  return std::nullopt;
}

}  // namespace adrank
