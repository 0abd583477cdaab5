// From the names and values in a request to the features and levels of a model.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>
#include <google/protobuf/map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "core/base/hash.h"

namespace adrank {

// Raw values by feature name, as in RankRequest.user_features and NewAd.features.
using FeatureValues = google::protobuf::Map<std::string, std::string>;

// Is told of each name that the model does not use, without a value, and of each value that has no
// level.
using OnUnknown =
    absl::FunctionRef<void(std::string_view name, std::optional<std::string_view> value)>;

inline constexpr auto kIgnoreUnknown = [](std::string_view, std::optional<std::string_view>) {};

// The position of a level for each feature. It allocates only past 32 features.
using Levels = absl::InlinedVector<uint32_t, 32>;

// Immutable, so any thread may use it. Look-ups do not allocate.
class FeatureIndex {
 public:
  class Feature {
   public:
    explicit Feature(const v1::FeatureModel::Feature& source);

    // The level that `value` spells, in any case, or else "(other)", or else none(). Empty if the
    // feature is binned and `value` is not a number.
    std::optional<uint32_t> LevelOf(std::string_view value) const;

    // Stands for no level. It is one past the last, and has the default coefficient.
    uint32_t none() const { return coefficients_.size() - 1; }
    double coefficient(uint32_t level) const { return coefficients_[level]; }
    const std::string& name() const { return name_; }

    // Of two levels, the one with the higher coefficient. A tie goes the same way in either order.
    uint32_t Worse(uint32_t a, uint32_t b) const {
      return std::pair(coefficient(a), a) > std::pair(coefficient(b), b) ? a : b;
    }

   private:
    std::string name_;
    std::vector<double> coefficients_;
    StringMap<uint32_t> levels_;  // By value as written, and in lower case.
    uint32_t other_;
    std::vector<double> bin_edges_;
    std::vector<uint32_t> bin_levels_;  // Empty unless the feature is binned.
  };

  explicit FeatureIndex(
      const google::protobuf::RepeatedPtrField<v1::FeatureModel::Feature>& features);

  // The position of the feature. Names match whatever their case, spaces, hyphens and underscores.
  std::optional<size_t> Find(std::string_view name) const;

  size_t size() const { return features_.size(); }
  const Feature& operator[](size_t position) const { return features_[position]; }

 private:
  std::vector<Feature> features_;
};

}  // namespace adrank
