// The regression gives an ad of score s the rate logistic(s + u) with a user of score u, and the
// model holds its mean q over all users. So the context has to add u + s - logit(q) to logit(q).
// While hides are rare s - logit(q) is the same for all ads, and it is taken at a typical one.
//
// A feature that a request leaves out has "no level", whose coefficients are set here so that it
// adds the log of the feature's mean odds ratio.
#include "models/hide/served_context.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/logs/log_options.h"

namespace adrank {
namespace {

using Context = v1::FeatureModel::Context;

// The log of a weighted mean of odds ratios.
struct MeanOdds {
  void Add(double log_odds, double weight) { totals.Add({1, std::exp(log_odds)}, weight); }
  double LogOr(double otherwise) const {
    return totals.trials > 0 ? std::log(totals.rate()) : otherwise;
  }

  Totals totals;
};

class ContextBuilder {
 public:
  ContextBuilder(const Population& population, const Feedback& feedback, Context& context)
      : population_(population),
        table_(population.table),
        user_factors_(static_cast<int>(table_.FactorsOn(Side::kContext).size())),
        context_(context) {
    MeanOdds ads;
    for (size_t ad = 0; ad < feedback.ads.size(); ++ad)
      ads.Add(population.fit.ItemScore(table_, ad), feedback.ads[ad].impressions);
    typical_score_ = ads.LogOr(population.fit.intercept);
    for (int factor = 0; factor < user_factors_; ++factor) {
      if (NormalColumnName(table_.factors[factor].name) == NormalColumnName("app_id"))
        app_ = factor;
    }
    for (int factor = 0; factor < user_factors_; ++factor)
      AddFeature(feedback.features[factor], factor);
  }

  void Build() {
    context_.set_intercept(typical_score_ - MeanLogOdds([](size_t) { return 0; }, 1).front());
    for (int first = 0; first < user_factors_; ++first) {
      for (int second = first + 1; second < user_factors_; ++second) AddUserPair(first, second);
    }
    if (app_ && user_factors_ > 1) CalibrateApps(*app_);
    for (const Regression::TermFit& term : population_.fit.terms) {
      if (!table_.SideOf(term.term)) AddAdPair(term);
    }
  }

 private:
  size_t LevelCount(int factor) const { return table_.factors[factor].levels.size(); }
  size_t LevelOf(int factor, size_t user) const { return table_.factors[factor].level_of[user]; }
  double Main(int factor, size_t level) const {
    return context_.features(factor).levels(static_cast<int>(level)).coefficient();
  }
  size_t AppOf(size_t user) const { return app_ ? LevelOf(*app_, user) : 0; }
  double Default(int factor) const { return context_.features(factor).default_coefficient(); }

  // For each of `count` parts of the users, the log odds of a typical ad's mean rate among them.
  // NaN for a part without impressions.
  template <typename PartOf>
  std::vector<double> MeanLogOdds(PartOf part_of, size_t count) const {
    std::vector<std::array<double, 2>> parts(count);  // The hides, and the impressions without one.
    for (size_t user = 0; user < table_.context_count; ++user) {
      const double score = typical_score_ + population_.scores[user];
      parts[part_of(user)][0] += population_.impressions[user] * Logistic(score);
      parts[part_of(user)][1] += population_.impressions[user] * Logistic(-score);
    }
    std::vector<double> log_odds(count);
    std::ranges::transform(parts, log_odds.begin(),
                           [](const auto& part) { return std::log(part[0] / part[1]); });
    return log_odds;
  }

  void AddFeature(const Feature& feature, int factor) {
    const Regression::TermFit* main = population_.fit.Find({factor});
    auto& served = *context_.add_features() =
        FeatureOf(feature, table_.factors[factor].levels,
                  main != nullptr ? main->coefficients : std::vector<double>(LevelCount(factor)));
    MeanOdds mean;
    std::vector<MeanOdds> by_app(app_ ? LevelCount(*app_) : 1);
    for (size_t user = 0; user < table_.context_count; ++user) {
      for (MeanOdds* part : {&mean, &by_app[AppOf(user)]})
        part->Add(Main(factor, LevelOf(factor, user)), population_.impressions[user]);
    }
    served.set_default_coefficient(mean.LogOr(0));
    std::vector<double>& means = means_by_app_.emplace_back();
    for (const MeanOdds& app : by_app) means.push_back(app.LogOr(0));
  }

  // Where one feature has no level, the cell holds how its mean among the users with the other's
  // level differs from what is known without that level. The app's pairs come on top of the mean
  // among all users, and the other pairs on top of the mean in the app. So two features that go
  // together need a pair even if they do not interact.
  void AddUserPair(int first, int second) {
    const Regression::TermFit* term = population_.fit.Find({first, second});
    const bool with_app = first == app_ || second == app_;
    const size_t rows = LevelCount(first);
    const size_t columns = LevelCount(second);
    const auto joint = [&](size_t row, size_t column) {
      return term != nullptr ? term->coefficients[row * columns + column] : 0;
    };
    const auto above_mean = [&](int factor, size_t user) -> double {
      // A user feature can say which app is likely, but several would each say it again.
      if (factor == app_) return 0;
      return Main(factor, LevelOf(factor, user)) -
             (with_app ? Default(factor) : means_by_app_[factor][AppOf(user)]);
    };
    std::vector<MeanOdds> by_row(rows);
    std::vector<MeanOdds> by_column(columns);
    MeanOdds both;
    for (size_t user = 0; user < table_.context_count; ++user) {
      const size_t row = LevelOf(first, user);
      const size_t column = LevelOf(second, user);
      const double first_part = above_mean(first, user);
      const double second_part = above_mean(second, user);
      const double impressions = population_.impressions[user];
      by_row[row].Add(joint(row, column) + second_part, impressions);
      by_column[column].Add(joint(row, column) + first_part, impressions);
      both.Add(joint(row, column) + (with_app ? 0 : first_part + second_part), impressions);
    }
    // A pair costs a look-up in each Rank, so one that moves rates by under half a percent is left
    // out.
    constexpr double kLeastLogOdds = 0.005;
    if (term == nullptr && !with_app && std::abs(both.LogOr(0)) < kLeastLogOdds) return;

    auto& pair = *context_.add_user_pairs();
    pair.set_first_feature(first);
    pair.set_second_feature(second);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) pair.add_coefficients(joint(row, column));
      pair.add_coefficients(by_row[row].LogOr(0));
    }
    for (const MeanOdds& mean : by_column) pair.add_coefficients(mean.LogOr(0));
    pair.add_coefficients(both.LogOr(0));
  }

  // The pairs miss how three features go together, and how that differs by app. What that leaves of
  // an app's true mean is shared among the cells where one of them has no level.
  void CalibrateApps(int app) {
    const std::vector<double> means =
        MeanLogOdds([&](size_t user) { return AppOf(user); }, LevelCount(app));
    for (size_t level = 0; level < means.size(); ++level) {
      if (!std::isfinite(means[level])) continue;
      double score = typical_score_;
      for (int factor = 0; factor < user_factors_; ++factor)
        score += factor == app ? Main(app, level) : Default(factor);
      const auto level_of = [&](int64_t factor) {
        return factor == app ? level : LevelCount(static_cast<int>(factor));
      };
      std::vector<double*> cells;
      for (auto& pair : *context_.mutable_user_pairs()) {
        const auto second = static_cast<int>(pair.second_feature());
        double* cell = pair.mutable_coefficients()->mutable_data() +
                       level_of(pair.first_feature()) * (LevelCount(second) + 1) + level_of(second);
        score += *cell;
        if (std::cmp_equal(pair.first_feature(), app) || second == app) cells.push_back(cell);
      }
      for (double* cell : cells)
        *cell += (means[level] - score) / static_cast<double>(cells.size());
    }
  }

  // The interaction's mean is part of the ad's own rate already.
  void AddAdPair(const Regression::TermFit& term) {
    const std::vector<double> means = population_.MeanShifts(term);
    auto& pair = *context_.add_ad_pairs();
    pair.set_first_feature(term.term.first);
    pair.set_second_feature(*term.term.second - user_factors_);
    const size_t rows = LevelCount(term.term.first);
    for (size_t row = 0; row <= rows; ++row) {
      for (size_t level = 0; level < means.size(); ++level)
        pair.add_coefficients(
            row < rows ? term.coefficients[row * means.size() + level] - means[level] : 0);
      pair.add_coefficients(0);
    }
  }

  const Population& population_;
  const BinomialTable& table_;
  const int user_factors_;
  Context& context_;
  double typical_score_ = 0;
  std::optional<int> app_;
  std::vector<std::vector<double>> means_by_app_;  // By feature: the log of its mean odds ratio.
};

std::vector<uint32_t> AddKinds(const BinomialTable& table, v1::FeatureModel& model) {
  std::vector<uint32_t> kinds(table.item_count());
  Context& context = *model.mutable_context();
  if (context.ad_pairs().empty()) return kinds;
  std::vector<uint32_t> levels;
  for (const auto& feature : model.features()) levels.push_back(feature.levels_size());
  std::map<std::vector<uint32_t>, uint32_t> numbers;
  for (size_t ad = 0; ad < kinds.size(); ++ad) {
    for (const auto& pair : context.ad_pairs()) {
      levels[pair.second_feature()] =
          table.factors[context.features_size() + pair.second_feature()].level_of[ad];
    }
    const auto [found, added] = numbers.try_emplace(levels, numbers.size() + 1);
    if (added) context.add_ad_kinds()->mutable_levels()->Assign(levels.begin(), levels.end());
    kinds[ad] = found->second;
  }
  return kinds;
}

}  // namespace

std::vector<uint32_t> AddContext(const Population& population, const Feedback& feedback,
                                 v1::FeatureModel& model) {
  if (population.table.FactorsOn(Side::kContext).empty())
    return std::vector<uint32_t>(feedback.ads.size());
  ContextBuilder(population, feedback, *model.mutable_context()).Build();
  return AddKinds(population.table, model);
}

}  // namespace adrank
