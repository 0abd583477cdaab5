// The features that a user lists, and how their values become the levels of a factor.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/model/values.h"
#include "models/logs/row.h"
#include "models/stats/binomial_table.h"

namespace adrank {

// More distinct values than this is an id, not a feature.
inline constexpr size_t kMaxLevels = 100'000;
// The most common levels have coefficients of their own, and the rest share one.
inline constexpr size_t kLevelsKept = 500;

struct Feature {
  enum class Kind : uint8_t { kCategorical, kLogBins, kEqualSizeBins, kGroup };

  bool binned() const { return kind == Kind::kLogBins || kind == Kind::kEqualSizeBins; }

  // As in a list of features: "age", or "spam:q10".
  std::string ListedAs() const;

  // The row's level; or, for a binned feature that has no edges yet, its number as text. Also
  // gives that number. `scratch` may hold the result.
  std::string_view Read(Row& row, int column, std::string& scratch,
                        std::optional<double>& number) const;

  // Sets the edges from how often each value occurs.
  void ChooseEdges(const std::map<double, double>& weights);
  std::string BinLevel(double value) const;

  // A level as people read it: "10 to 25" for a bin.
  std::string Label(const std::string& level) const;

  std::string name;
  Kind kind = Kind::kCategorical;
  int bin_count = 0;
  std::optional<std::vector<double>> edges = {};
};

// The levels of several features as one key, each followed by a NUL.
void AppendLevel(std::string_view level, std::string& key);
std::vector<std::string_view> SplitLevels(std::string_view key);

// The values of some features in one row, as such a key.
class FeatureColumns {
 public:
  // Adds the features to `schema` as required columns. They outlive this.
  FeatureColumns(std::span<const Feature> features, Schema& schema);

  // Appends to `key`. `numbers`, if given, gets each feature's number.
  void Read(Row& row, std::string& key, std::span<std::optional<double>> numbers = {}) const;

  const std::vector<int>& columns() const { return columns_; }

 private:
  std::span<const Feature> features_;
  std::vector<int> columns_;
};

// Reads a list such as age,state,ad_clicks:log25,spam:q10.
absl::StatusOr<std::vector<Feature>> ParseFeatures(std::string_view list);

absl::Status TooManyLevels(const Feature& feature);

// The factor in which member i has the level values[i]. Levels are sorted, and the one with the
// most weight is the reference.
Factor MakeFactor(const Feature& feature, Side side, std::span<const std::string_view> values,
                  std::span<const double> weights);

// By factor of contexts, the position of each of `levels`, which are in the order of those factors.
std::vector<std::optional<uint16_t>> FindLevels(const BinomialTable& table,
                                                std::span<const std::string_view> levels);

// The position of `level` in a factor that MakeFactor made, if it or the pooled level is there.
std::optional<uint16_t> FindLevel(const Factor& factor, std::string_view level);

}  // namespace adrank
