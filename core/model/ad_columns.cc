#include "core/model/ad_columns.h"

namespace adrank {

std::string AdColumns::Encode(const v1::Model& model) {
  const size_t size = model.ads_size();
  std::string bytes(kIds * size, '\0');
  size_t position = 0;
  const auto store = [&](size_t array, auto value) {
    std::memcpy(&bytes[array * size + position * sizeof(value)], &value, sizeof(value));
  };
  for (const v1::Ad& ad : model.ads()) {
    bytes += ad.ad_id();
    store(kRates, ad.hide_rate());
    store(kKinds, ad.kind());
    store(kAbsentFits, ad.absent_fits());
    store(kIdEnds, static_cast<uint32_t>(bytes.size() - kIds * size));
    ++position;
  }
  return bytes;
}

absl::StatusOr<AdColumns> AdColumns::Check(std::string_view bytes, size_t ad_count,
                                           size_t kind_count) {
  AdColumns ads;
  ads.bytes_ = bytes;
  ads.size_ = ad_count;
  if (bytes.size() < kIds * ad_count || bytes.size() != kIds * ad_count + ads.IdStart(ad_count))
    return Invalid("ad_columns has the wrong length for {} ads", ad_count);
  for (size_t ad = 0; ad < ad_count; ++ad) {
    const bool valid = ads.IdStart(ad) < ads.IdStart(ad + 1) && ads.kind(ad) <= kind_count &&
                       ads.hide_rate(ad) >= 0 && ads.hide_rate(ad) <= 1;
    if (!valid) return Invalid("ads[{}] has no ad_id, or a hide_rate or kind out of range", ad);
  }
  return ads;
}

void AdColumns::AppendTo(v1::Model& model) const {
  for (size_t i = 0; i < size_; ++i) {
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(std::string(id(i)));
    ad.set_hide_rate(hide_rate(i));
    if (kind(i) > 0) ad.set_kind(kind(i));
    if (const auto fits = Load<uint32_t>(kAbsentFits, i); fits > 0) ad.set_absent_fits(fits);
  }
}

}  // namespace adrank
