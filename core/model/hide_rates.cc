#include "core/model/hide_rates.h"

#include <array>

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {

HideRates::HideRates(const v1::Model& model, const AdColumns& columns)
    : network_mean_(model.default_hide_rate()),
      scorer_(model.feature_model()),
      contexts_(model.feature_model()) {
  Index(columns.size() + model.ads_size(), [&](size_t i) -> std::pair<std::string_view, KnownAd> {
    if (i < columns.size()) return {columns.id(i), {columns.hide_rate(i), columns.kind(i)}};
    const v1::Ad& ad = model.ads(static_cast<int>(i - columns.size()));
    return {ad.ad_id(), {ad.hide_rate(), ad.kind()}};
  });
}

template <typename AdAt>
void HideRates::Index(size_t count, AdAt ad_at) {
  size_t named = 0;
  size_t name_bytes = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view id = ad_at(i).first;
    if (ParseNumericId(id)) continue;
    ++named;
    name_bytes += id.size();
  }
  by_number_.reserve(count - named);
  by_name_.reserve(named);
  names_.reserve(name_bytes);  // So that appending never moves the keys.

  // Each insertion misses the cache, so the misses of a batch are started together.
  std::array<std::optional<uint64_t>, 32> numbers;
  for (size_t first = 0; first < count; first += numbers.size()) {
    const size_t size = std::min(numbers.size(), count - first);
    for (size_t i = 0; i < size; ++i) {
      const std::string_view id = ad_at(first + i).first;
      numbers[i] = ParseNumericId(id);
      numbers[i] ? Prefetch(*numbers[i]) : by_name_.prefetch(Name(id));
    }
    for (size_t i = 0; i < size; ++i) {
      const auto [id, ad] = ad_at(first + i);
      if (numbers[i]) {
        by_number_.emplace(Number{*numbers[i]}, ad);
      } else {
        names_ += id;
        by_name_.emplace(Name(std::string_view(names_).substr(names_.size() - id.size())), ad);
      }
    }
  }
}

const KnownAd* HideRates::Find(std::string_view ad_id) const {
  const auto number = ParseNumericId(ad_id);
  if (const KnownAd* ad = number ? Find(*number) : FindOrNull(by_name_, Name(ad_id))) return ad;
  // As in FindById, the id is tried as written first.
  const std::string_view canonical = CanonicalId(ad_id);
  return canonical.size() == ad_id.size() ? nullptr : Find(canonical);
}

void HideRates::Prefetch(std::string_view ad_id) const {
  if (const auto number = ParseNumericId(ad_id)) {
    Prefetch(*number);
  } else {
    by_name_.prefetch(Name(ad_id));
  }
}

}  // namespace adrank
