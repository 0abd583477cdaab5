#include "core/model/hide_rates.h"

#include "core/base/text.h"

namespace adrank {

HideRates::HideRates(const v1::Model& model)
    : network_mean_(model.default_hide_rate()), scorer_(model.feature_model()) {
  size_t named = 0;
  size_t name_bytes = 0;
  for (const v1::Ad& ad : model.ads()) {
    if (ParseNumericId(ad.ad_id())) continue;
    ++named;
    name_bytes += ad.ad_id().size();
  }
  by_number_.reserve(model.ads_size() - named);
  by_name_.reserve(named);
  names_.reserve(name_bytes);  // So that appending never moves the keys.
  for (const v1::Ad& ad : model.ads()) {
    if (const auto number = ParseNumericId(ad.ad_id())) {
      by_number_.emplace(*number, ad.hide_rate());
    } else {
      const size_t start = names_.size();
      names_ += ad.ad_id();
      by_name_.emplace(std::string_view(names_).substr(start), ad.hide_rate());
    }
  }
}

const double* HideRates::Find(std::string_view ad_id) const {
  const auto number = ParseNumericId(ad_id);
  return number ? Find(*number) : FindOrNull(by_name_, ad_id);
}

void HideRates::Prefetch(std::string_view ad_id) const {
  if (const auto number = ParseNumericId(ad_id)) {
    Prefetch(*number);
  } else {
    by_name_.prefetch(ad_id);
  }
}

}  // namespace adrank
