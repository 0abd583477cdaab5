// The hide half of a model, indexed for look-up by either kind of ad id.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/hash.h"
#include "core/model/ad_columns.h"
#include "core/model/context_scorer.h"
#include "core/model/feature_scorer.h"

namespace adrank {

// Immutable, so any thread may use it. Look-ups do not allocate.
class HideRates {
 public:
  // `model` has passed CheckModel. Its ads are its own and those of `columns`.
  explicit HideRates(const v1::Model& model, const AdColumns& columns = {});
  HideRates(const HideRates&) = delete;
  HideRates& operator=(const HideRates&) = delete;

  // Null for an unknown ad.
  const KnownAd* Find(uint64_t ad_id) const { return FindOrNull(by_number_, Number{ad_id}); }
  const KnownAd* Find(std::string_view ad_id) const;

  // Starts loading what Find will read. A large model does not fit the cache.
  void Prefetch(uint64_t ad_id) const { by_number_.prefetch(Number{ad_id}); }
  void Prefetch(std::string_view ad_id) const;

  double network_mean() const { return network_mean_; }
  const FeatureScorer& scorer() const { return scorer_; }
  const ContextScorer& contexts() const { return contexts_; }
  size_t size() const { return by_number_.size() + by_name_.size(); }

 private:
  // The keys are aligned as KnownAd is, so that the maps hold no padding.
#pragma pack(push, 4)
  struct Number {
    bool operator==(const Number& other) const { return value == other.value; }
    uint64_t value;
  };
  struct Name {
    explicit Name(std::string_view text) : data(text.data()), size(text.size()) {}
    std::string_view text() const { return {data, size}; }
    bool operator==(const Name& other) const { return text() == other.text(); }
    const char* data;
    uint32_t size;
  };
#pragma pack(pop)
  struct Hash {
    size_t operator()(Number id) const { return absl::Hash<uint64_t>()(uint64_t{id.value}); }
    size_t operator()(Name id) const { return StableHash(id.text()); }
  };

  // `ad_at(i)` gives the id and the KnownAd of each ad below `count`.
  template <typename AdAt>
  void Index(size_t count, AdAt ad_at);

  absl::flat_hash_map<Number, KnownAd, Hash> by_number_;
  std::string names_;  // The keys of by_name_, end to end.
  absl::flat_hash_map<Name, KnownAd, Hash> by_name_;
  double network_mean_;
  FeatureScorer scorer_;
  ContextScorer contexts_;
};

}  // namespace adrank
