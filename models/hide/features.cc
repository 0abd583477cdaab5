#include "models/hide/features.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {
namespace {

// Shorter first, so that bins and other numbers come in their order.
bool LevelBefore(std::string_view a, std::string_view b) {
  return std::pair(a.size(), a) < std::pair(b.size(), b);
}

absl::StatusOr<Feature> ParseFeature(std::string_view text) {
  const size_t colon = text.find(':');
  Feature feature = {std::string(Trim(text.substr(0, colon)))};
  if (feature.name.empty()) return Invalid("a feature in the list has no name");
  if (colon == std::string_view::npos) return feature;
  const std::string_view binning = Trim(text.substr(colon + 1));
  const bool log = binning.starts_with("log");
  const uint64_t count =
      log || binning.starts_with('q') ? ParseNumericId(binning.substr(log ? 3 : 1)).value_or(0) : 0;
  if (count < 2 || count >= kLevelsKept) {
    return Invalid(
        "{} is not NAME, NAME:logN (log-scale bins) or NAME:qN (equal-size bins), with N from 2 to "
        "{}",
        Quoted(text), kLevelsKept - 1);
  }
  feature.kind = log ? Feature::Kind::kLogBins : Feature::Kind::kEqualSizeBins;
  feature.bin_count = static_cast<int>(count);
  return feature;
}

}  // namespace

void AppendLevel(std::string_view level, std::string& key) { key.append(level).push_back('\0'); }

std::vector<std::string_view> SplitLevels(std::string_view key) {
  std::vector<std::string_view> levels;
  for (; !key.empty(); key.remove_prefix(levels.back().size() + 1)) {
    levels.push_back(key.substr(0, key.find('\0')));
  }
  return levels;
}

FeatureColumns::FeatureColumns(std::span<const Feature> features, Schema& schema)
    : features_(features) {
  for (const Feature& feature : features) columns_.push_back(schema.Require(feature.name));
}

void FeatureColumns::Read(Row& row, std::string& key,
                          std::span<std::optional<double>> numbers) const {
  std::string scratch;
  std::optional<double> unwanted;
  for (size_t i = 0; i < features_.size(); ++i) {
    AppendLevel(
        features_[i].Read(row, columns_[i], scratch, numbers.empty() ? unwanted : numbers[i]), key);
  }
}

absl::StatusOr<std::vector<Feature>> ParseFeatures(std::string_view list) {
  std::vector<Feature> features;
  if (Trim(list).empty()) return features;
  for (const std::string& text : std::vector<std::string>(absl::StrSplit(std::string(list), ','))) {
    ADRANK_ASSIGN_OR_RETURN(features.emplace_back(), ParseFeature(text));
  }
  return features;
}

std::string Feature::ListedAs() const {
  if (!binned()) return name;
  return fmt::format("{}:{}{}", name, kind == Kind::kLogBins ? "log" : "q", bin_count);
}

std::string_view Feature::Read(Row& row, int column, std::string& scratch,
                               std::optional<double>& number) const {
  const std::string_view level = CategoricalLevel(row.Text(column));
  number.reset();
  if (level.find('\0') != std::string_view::npos)
    row.Fail(column, "has a NUL byte; the file is damaged");
  if (!binned() || level == kUnknownLevel) return level;
  number = row.Number(column);
  if (kind == Kind::kLogBins && number.value_or(0) < 0) {
    row.Fail(column,
             fmt::format("is negative, so it has no log-scale bin; use {}:q{}", name, bin_count));
  }
  scratch = edges ? BinLevel(number.value_or(0)) : fmt::format("{}", number.value_or(0));
  return scratch;
}

void Feature::ChooseEdges(const std::map<double, double>& weights) {
  edges.emplace();
  if (weights.size() < 2) return;
  if (kind == Kind::kLogBins) {
    // On ln(1 + x), since counts of zero are common.
    const double low = std::log1p(weights.begin()->first);
    const double high = std::log1p(weights.rbegin()->first);
    for (int i = 1; i < bin_count; ++i) {
      edges->push_back(std::expm1(std::lerp(low, high, static_cast<double>(i) / bin_count)));
    }
    return;
  }
  double total = 0;
  for (const auto& [value, weight] : weights) total += weight;
  // Equal values stay together, in the bin that holds their middle.
  double below = 0;
  std::optional<int> last_bin;
  for (const auto& [value, weight] : weights) {
    const auto bin = static_cast<int>((below + weight / 2) / total * bin_count);
    if (last_bin && bin != *last_bin) edges->push_back(value);
    last_bin = bin;
    below += weight;
  }
}

std::string Feature::BinLevel(double value) const { return std::to_string(BinOf(*edges, value)); }

std::string Feature::Label(const std::string& level) const {
  const uint64_t bin = ParseNumericId(level).value_or(UINT64_MAX);
  if (!binned() || bin > edges->size()) return level;
  if (edges->empty()) return "any";
  if (bin == 0) return fmt::format("under {:.4g}", edges->front());
  if (bin == edges->size()) return fmt::format("{:.4g} or more", edges->back());
  return fmt::format("{:.4g} to {:.4g}", (*edges)[bin - 1], (*edges)[bin]);
}

absl::Status TooManyLevels(const Feature& feature) {
  return Invalid(
      "feature {0} has more than {1} values, which is the limit; if it is a number, bin it as "
      "{0}:q10, and if it is an id of ads, list it in --ad-groups",
      Printable(feature.name), kMaxLevels);
}

Factor MakeFactor(const Feature& feature, Side side, std::span<const std::string_view> values,
                  std::span<const double> weights) {
  absl::flat_hash_map<std::string_view, double, StringHash> totals;
  for (size_t i = 0; i < values.size(); ++i) totals[values[i]] += weights[i];
  std::vector<std::pair<double, std::string_view>> by_weight;
  by_weight.reserve(totals.size());
  for (const auto& [level, total] : totals) by_weight.emplace_back(total, level);
  Factor factor = {feature.name, side};
  if (by_weight.size() > kLevelsKept) {
    std::erase_if(by_weight, [](const auto& level) { return level.second == kOtherLevel; });
    std::ranges::sort(by_weight, std::greater());
    by_weight.resize(kLevelsKept);
    factor.levels.emplace_back(kOtherLevel);
  }
  for (const auto& [total, level] : by_weight) factor.levels.emplace_back(level);
  std::ranges::sort(factor.levels, LevelBefore);
  factor.reference =
      std::ranges::max_element(factor.levels, {},
                               [&](const std::string& level) { return totals[level]; }) -
      factor.levels.begin();
  for (const std::string_view value : values)
    factor.level_of.push_back(FindLevel(factor, value).value_or(0));
  return factor;
}

std::vector<std::optional<uint16_t>> FindLevels(const BinomialTable& table,
                                                std::span<const std::string_view> levels) {
  std::vector<std::optional<uint16_t>> found;
  for (const int factor : table.FactorsOn(Side::kContext))
    found.push_back(FindLevel(table.factors[factor], levels[factor]));
  return found;
}

std::optional<uint16_t> FindLevel(const Factor& factor, std::string_view level) {
  for (const std::string_view wanted : {level, kOtherLevel}) {
    const auto found = std::ranges::lower_bound(factor.levels, wanted, LevelBefore);
    if (found != factor.levels.end() && *found == wanted) return found - factor.levels.begin();
  }
  return std::nullopt;
}

}  // namespace adrank
