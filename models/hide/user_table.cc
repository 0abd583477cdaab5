#include "models/hide/user_table.h"

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {

UserTable::UserTable(const FeatureTable& users) {
  const std::vector<Feature>& features = users.features();
  StringMap<uint32_t> numbers;
  const auto number_of = [&](const std::string& key) {
    const auto [found, added] = numbers.try_emplace(key, kinds_.size());
    if (added) {
      Kind& kind = kinds_.emplace_back(Kind{key, {}});
      for (const std::string_view value : SplitLevels(key))
        kind.numbers.push_back(features[kind.numbers.size()].binned() ? ParseNumber(value)
                                                                      : std::nullopt);
    }
    return found->second;
  };
  std::string unknown;
  for (size_t i = 0; i < features.size(); ++i) AppendLevel(kUnknownLevel, unknown);
  number_of(unknown);
  for (const auto& [user_id, row] : users.rows()) kind_of_[user_id] = number_of(row.values);
}

void UserTable::Bin(std::span<const Feature> features) {
  for (Kind& kind : kinds_) {
    const std::vector<std::string_view> values = SplitLevels(kind.key);
    std::string key;
    for (size_t i = 0; i < values.size(); ++i)
      AppendLevel(kind.numbers[i] ? features[i].BinLevel(*kind.numbers[i]) : std::string(values[i]),
                  key);
    kind.key = std::move(key);
  }
}

const UserTable::Kind* UserTable::Find(std::string_view user_id) const {
  const uint32_t* kind = FindOrNull(kind_of_, user_id);
  return kind != nullptr ? &kinds_[*kind] : nullptr;
}

}  // namespace adrank
