#include "models/hide/history.h"

#include <algorithm>
#include <numeric>

#include "core/model/values.h"
#include "models/stats/past.h"

namespace adrank {
namespace {

// The kinds of user serve only to average over, which the commonest do well enough.
constexpr size_t kUserKindsKept = 100'000;

bool FitsTogether(const v1::HideHistory& history) {
  const int ads = history.ad_ids_size();
  const auto term_fits = [&](const v1::HideHistory::Term& term) {
    int64_t cells = 1;
    if (term.factors().empty() || term.factors_size() > 2) return false;
    for (const int64_t factor : term.factors()) {
      if (factor >= history.factors_size()) return false;
      cells *= history.factors(static_cast<int>(factor)).levels_size();
    }
    const auto fits = [&](const auto& list) { return list.empty() || list.size() == cells; };
    return fits(term.hides()) && fits(term.coefficients()) &&
           term.expected_size() == term.hides_size();
  };
  const auto has_levels = [](int count) {
    return [count](const std::string& key) {
      return std::ranges::count(key, '\0') == count && (key.empty() || key.back() == '\0');
    };
  };
  return history.ad_values_size() == ads && history.ad_impressions_size() == ads &&
         history.ad_exposures_size() == ads && history.ad_hides_size() == ads &&
         history.ad_effects_size() == ads &&
         history.user_impressions_size() == history.user_keys_size() &&
         std::ranges::all_of(history.ad_values(), has_levels(history.ad_columns_size())) &&
         std::ranges::all_of(history.user_keys(), has_levels(history.user_features_size())) &&
         std::ranges::all_of(history.terms(), term_fits);
}

// A term of the history in today's table.
struct RecalledTerm {
  Term term;
  std::vector<std::optional<size_t>> cells;  // By its old cell. Empty if a level is gone.
};

std::optional<RecalledTerm> RecallTerm(const v1::HideHistory& history,
                                       const v1::HideHistory::Term& stored,
                                       const Feedback& feedback) {
  const BinomialTable& table = feedback.table;
  std::vector<int> factors;
  std::vector<std::vector<std::optional<uint16_t>>> levels;  // By factor, and old level.
  for (const uint32_t position : stored.factors()) {
    const v1::HideHistory::Factor& old = history.factors(static_cast<int>(position));
    const auto feature = std::ranges::find(feedback.features, old.listed_as(), &Feature::ListedAs);
    if (feature == feedback.features.end()) return std::nullopt;
    const Factor& factor = table.factors[factors.emplace_back(feature - feedback.features.begin())];
    levels.emplace_back();
    for (const std::string& level : old.levels()) levels.back().push_back(FindLevel(factor, level));
  }
  // Ad features may be listed in another order than they were.
  RecalledTerm recalled = {{std::ranges::min(factors)}, {}};
  if (factors.size() == 2) recalled.term.second = std::ranges::max(factors);
  levels.resize(2, {0});
  for (const std::optional<uint16_t> first : levels[0]) {
    for (const std::optional<uint16_t> second : levels[1]) {
      const auto level_of = [&](int factor) { return factor == factors[0] ? *first : *second; };
      recalled.cells.push_back(
          first && second ? std::optional(table.CellAt(recalled.term, level_of)) : std::nullopt);
    }
  }
  return recalled;
}

// Returns the share of the history's impressions that still count.
double RecallAds(const v1::HideHistory& history, Feedback& feedback, Regression& fit) {
  const bool may_overlap = history.undated() || feedback.undated;
  feedback.table.past.items.resize(feedback.ads.size());
  fit.item_effects.assign(feedback.ads.size(), history.new_ad_effect());
  Totals kept;  // Of the impressions.
  for (int i = 0; i < history.ad_ids_size(); ++i) {
    const size_t ad = feedback.FindAd(history.ad_ids(i)).value();
    const double impressions = history.ad_impressions(i);
    double weight = feedback.recency.past_weight;
    if (may_overlap && impressions > 0)
      weight = std::max(0.0, weight - feedback.ads[ad].impressions / impressions);
    feedback.table.past.items[ad].Add({history.ad_exposures(i), history.ad_hides(i)}, weight);
    feedback.ads[ad].impressions += weight * impressions;
    fit.item_effects[ad] = history.ad_effects(i);
    kept.Add({impressions, weight * impressions});
  }
  return kept.trials > 0 ? kept.rate() : 0;
}

void RememberTerms(const Feedback& feedback, const Regression& fit, const Past& past,
                   v1::HideHistory& history) {
  for (size_t i = 0; i < feedback.features.size(); ++i) {
    const Feature& feature = feedback.features[i];
    const std::vector<std::string>& levels = feedback.table.factors[i].levels;
    v1::HideHistory::Factor& factor = *history.add_factors();
    factor.set_listed_as(feature.ListedAs());
    if (feature.edges)
      factor.mutable_bin_edges()->Assign(feature.edges->begin(), feature.edges->end());
    factor.mutable_levels()->Assign(levels.begin(), levels.end());
  }
  std::vector<Term> terms = fit.term_list();
  for (const auto& [term, cells] : past.cells) {
    if (fit.Find(term) == nullptr) terms.push_back(term);
  }
  for (const Term& term : terms) {
    v1::HideHistory::Term& stored = *history.add_terms();
    stored.add_factors(term.first);
    if (term.second) stored.add_factors(*term.second);
    for (const Past::Cell& cell : past.OfTerm(term)) {
      stored.add_expected(cell.expected);
      stored.add_hides(cell.successes);
    }
    if (const Regression::TermFit* fitted = fit.Find(term)) {
      stored.mutable_coefficients()->Assign(fitted->coefficients.begin(),
                                            fitted->coefficients.end());
      stored.set_deviation(fitted->deviation);
    }
  }
}

void RememberUsers(const Feedback& feedback, v1::HideHistory& history) {
  std::vector<size_t> order(feedback.users.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return feedback.users[i].trials; });
  order.resize(std::min(order.size(), kUserKindsKept));
  for (const size_t i : order) {
    // A kind that has all but faded goes, and with the last such kind its level.
    constexpr double kFadedImpressions = 0.01;
    if (feedback.users[i].trials < kFadedImpressions) break;
    history.add_user_keys(feedback.users[i].key);
    history.add_user_impressions(feedback.users[i].trials);
  }
}

}  // namespace

absl::StatusOr<v1::HideHistory> ParseHideHistory(std::string_view bytes) {
  v1::HideHistory history;
  if (history.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && FitsTogether(history))
    return history;
  return Invalid("the hide history of --previous is malformed; fit once without --previous");
}

void RecallEdges(const v1::HideHistory& history, std::span<Feature> features) {
  for (Feature& feature : features) {
    for (const v1::HideHistory::Factor& old : history.factors()) {
      // A feature that had only one value has no bins to keep.
      if (old.listed_as() == feature.ListedAs() && !old.bin_edges().empty())
        feature.edges.emplace(old.bin_edges().begin(), old.bin_edges().end());
    }
  }
}

std::string RecallValues(const v1::HideHistory& history, int ad, std::span<const Feature> columns) {
  const std::vector<std::string_view> values = SplitLevels(history.ad_values(ad));
  std::string key;
  for (const Feature& column : columns) {
    const size_t i =
        std::ranges::find(history.ad_columns(), column.name) - history.ad_columns().begin();
    AppendLevel(i < values.size() ? values[i] : kUnknownLevel, key);
  }
  return key;
}

void RecallPast(const v1::HideHistory& history, Feedback& feedback) {
  if (history.ad_ids().empty()) return;
  Regression& fit = feedback.earlier_fit.emplace();
  fit.intercept = history.intercept();
  fit.item_deviation = history.ad_deviation();
  fit.new_item_effect = history.new_ad_effect();
  const double kept = RecallAds(history, feedback, fit);
  // The main effects also fix the scale of the ads' past, which would slide if next to nothing of
  // them were kept. With half, a log that is read again and again counts at most twice for them.
  constexpr double kLeastOfMainEffects = 0.5;
  const double kept_of_main = std::max(kept, kLeastOfMainEffects * feedback.recency.past_weight);
  for (const v1::HideHistory::Term& stored : history.terms()) {
    const std::optional<RecalledTerm> recalled = RecallTerm(history, stored, feedback);
    if (!recalled) continue;
    const double weight = recalled->term.second ? kept : kept_of_main;
    std::vector<Past::Cell> cells(feedback.table.CellCount(recalled->term));
    std::vector<double> coefficients(cells.size());
    for (int old = 0; old < std::ssize(recalled->cells); ++old) {
      const std::optional<size_t> cell = recalled->cells[old];
      if (cell && !stored.hides().empty()) {
        cells[*cell].expected += weight * stored.expected(old);
        cells[*cell].successes += weight * stored.hides(old);
      }
      if (cell && !stored.coefficients().empty()) coefficients[*cell] = stored.coefficients(old);
    }
    if (!stored.hides().empty()) feedback.table.past.cells[recalled->term] = std::move(cells);
    if (!stored.coefficients().empty())
      fit.terms.push_back({recalled->term, std::move(coefficients), {}, stored.deviation()});
  }
}

v1::HideHistory Remember(const Feedback& feedback, const Regression& fit,
                         const std::vector<bool>& kept) {
  v1::HideHistory history;
  *history.mutable_calendar() = feedback.recency.calendar;
  history.set_undated(feedback.undated);
  history.mutable_user_features()->Assign(feedback.user_features.begin(),
                                          feedback.user_features.end());
  history.set_intercept(fit.intercept);
  history.set_ad_deviation(fit.item_deviation);
  history.set_new_ad_effect(fit.new_item_effect);
  const Past past = Summarize(feedback.table, fit);
  RememberTerms(feedback, fit, past, history);
  RememberUsers(feedback, history);

  history.mutable_ad_columns()->Assign(feedback.ad_columns.begin(), feedback.ad_columns.end());
  for (size_t ad = 0; ad < kept.size(); ++ad) {
    if (!kept[ad]) continue;
    history.add_ad_ids(feedback.ad_ids[ad]);
    history.add_ad_values(feedback.ads[ad].values);
    history.add_ad_impressions(feedback.ads[ad].impressions);
    history.add_ad_exposures(past.items[ad].trials);
    history.add_ad_hides(past.items[ad].successes);
    history.add_ad_effects(static_cast<float>(fit.item_effects[ad]));
  }
  return history;
}

}  // namespace adrank
