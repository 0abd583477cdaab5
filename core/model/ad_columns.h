// A model's ads as the arrays that a file of format 2 holds; see ModelFile.ad_columns.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/status.h"

namespace adrank {

// A view of bytes that the caller keeps alive. It reads them in place, at any alignment.
class AdColumns {
 public:
  // No ads.
  AdColumns() = default;

  // The bytes for the ads of `model`.
  static std::string Encode(const v1::Model& model);

  // Refuses arrays of the wrong length, an empty id, a rate outside [0, 1] and an unknown kind.
  static absl::StatusOr<AdColumns> Check(std::string_view bytes, size_t ad_count,
                                         size_t kind_count);

  // Adds these ads to the model's.
  void AppendTo(v1::Model& model) const;

  size_t size() const { return size_; }
  double hide_rate(size_t ad) const { return Load<double>(kRates, ad); }
  uint32_t kind(size_t ad) const { return Load<uint32_t>(kKinds, ad); }
  std::string_view id(size_t ad) const {
    return {bytes_.data() + kIds * size_ + IdStart(ad), IdStart(ad + 1) - IdStart(ad)};
  }

 private:
  static_assert(std::endian::native == std::endian::little);

  // Where each array starts, in bytes for each ad.
  static constexpr size_t kRates = 0;
  static constexpr size_t kKinds = 8;
  static constexpr size_t kAbsentFits = 12;
  static constexpr size_t kIdEnds = 16;
  static constexpr size_t kIds = 20;

  template <typename Value>
  Value Load(size_t array, size_t ad) const {
    Value value;
    std::memcpy(&value, bytes_.data() + array * size_ + ad * sizeof(value), sizeof(value));
    return value;
  }
  size_t IdStart(size_t ad) const { return ad == 0 ? 0 : Load<uint32_t>(kIdEnds, ad - 1); }

  std::string_view bytes_;
  size_t size_ = 0;
};

}  // namespace adrank
