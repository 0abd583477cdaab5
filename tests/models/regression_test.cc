#include "models/stats/regression.h"

#include <absl/strings/str_replace.h>

#include <cmath>
#include <random>

#include "models/stats/group_effects.h"
#include "models/stats/selection.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

// R's results on a table of our own, which make.R in that folder drew.
const std::string own_folder = ADRANK_SOURCE_DIR "/tests/data/glm/";

// The first factor is the contexts', and the others the items', so that every kind of term occurs.
BinomialTable ReferenceTable(const std::string& folder, const std::string& name,
                             double multiple = 1) {
  const std::map<std::string, std::vector<std::string>> factors = {
      {"hides", {"age", "format", "topic"}},
      {"cuse", {"age", "educ", "nomore"}},
      {"ucb", {"gender", "dept"}}};
  BinomialTable table;
  for (const std::string& factor : factors.at(name))
    table.factors.push_back({factor, table.factors.empty() ? Side::kContext : Side::kItem});
  for (auto& row : ReadPlainCsv(folder + name + ".csv")) {
    for (Factor& factor : table.factors) {
      if (std::ranges::count(factor.levels, row[factor.name]) == 0)
        factor.levels.push_back(row[factor.name]);
      factor.level_of.push_back(std::ranges::find(factor.levels, row[factor.name]) -
                                factor.levels.begin());
    }
    table.rows.push_back({static_cast<uint32_t>(table.context_count++),
                          multiple * std::stod(row["trials"]),
                          multiple * std::stod(row["successes"])});
    table.item_starts.push_back(table.rows.size());
  }
  return Collapse(table, table.factors);
}

absl::StatusOr<std::vector<Term>> TermsOf(const BinomialTable& table,
                                          const std::string& r_formula) {
  const std::string formula =
      absl::StrReplaceAll(r_formula, {{"age*(educ+nomore)", "age:educ+age:nomore"},
                                      {"educ*(age+nomore)", "age:educ+educ:nomore"},
                                      {"(age+educ)*nomore", "age:nomore+educ:nomore"},
                                      {"(age+educ+nomore)^2", "age:educ+age:nomore+educ:nomore"},
                                      {"*", ":"}});
  std::vector<int> factors = table.FactorsOn(Side::kItem);
  factors.push_back(0);
  return ParseTerms(formula, table, factors);
}

// By R's name, such as age25-29:nomore.
std::map<std::string, std::pair<double, double>> CoefficientsOf(const Regression& fit,
                                                                const BinomialTable& table) {
  const auto name = [&](int factor, size_t level) {
    return table.factors[factor].name +
           (table.factors[factor].levels[level] == "1" ? "" : table.factors[factor].levels[level]);
  };
  std::map<std::string, std::pair<double, double>> named = {
      {"(Intercept)", {fit.intercept, fit.intercept_error}}};
  for (const Regression::TermFit& term : fit.terms) {
    const size_t width = term.coefficients.size() / table.factors[term.term.first].levels.size();
    for (size_t cell = 0; cell < term.coefficients.size(); ++cell) {
      const std::string first = name(term.term.first, cell / width);
      const std::string second = term.term.second ? name(*term.term.second, cell % width) : "";
      for (const std::string& key :
           {fmt::format("{}:{}", first, second), fmt::format("{}:{}", second, first)}) {
        named[second.empty() ? first : key] = {term.coefficients[cell], term.errors[cell]};
      }
    }
  }
  return named;
}

void ExpectToMatchR(const std::string& folder) {
  auto coefficients = ReadPlainCsv(folder + "glm_coefficients.csv");
  size_t compared = 0;
  for (auto& model : ReadPlainCsv(folder + "glm_models.csv")) {
    SCOPED_TRACE(model["model"]);
    BinomialTable table = ReferenceTable(folder, model["data"]);
    if (model["data"] == "ucb" &&
        std::ranges::any_of(coefficients, [](auto& row) { return row["term"] == "genderMale"; }))
      table.factors[0].reference = 1;
    const Regression fit =
        ValueOf(FitRegression(table, ValueOf(TermsOf(table, model["model"])), {}));
    EXPECT_NEAR(fit.deviance, std::stod(model["deviance"]), 1e-7);
    EXPECT_NEAR(fit.aic, std::stod(model["aic"]), 1e-7);
    EXPECT_EQ(std::ssize(table.rows) - fit.parameters, std::stoi(model["df"]));
    EXPECT_TRUE(!model.contains("published_deviance") || model["published_deviance"] == "NA" ||
                std::abs(fit.deviance - std::stod(model["published_deviance"])) < 0.005);
    const auto named = CoefficientsOf(fit, table);
    for (auto& row : coefficients) {
      if (row["data"] != model["data"] || row["model"] != model["model"]) continue;
      EXPECT_NEAR(named.at(row["term"]).first, std::stod(row["estimate"]), 1e-6) << row["term"];
      EXPECT_NEAR(named.at(row["term"]).second, std::stod(row["se"]), 1e-4) << row["term"];
      ++compared;
    }
  }
  EXPECT_EQ(compared, coefficients.size());
}

TEST(Regression, MatchesROnOurOwnTable) { ExpectToMatchR(own_folder); }

TEST(Regression, MatchesRAndThePublishedDeviances) {
  ADRANK_NEEDS_DATA();
  ExpectToMatchR(DataPath("reference/"));
}

TEST(Regression, TakesRsForwardPathOnOurOwnTable) {
  const BinomialTable table = ReferenceTable(own_folder, "hides");
  const std::vector<Term> candidates = ValueOf(TermsOf(table, "age:format+age:topic+format:topic"));
  std::vector<Term> path;
  for (auto& step : ReadPlainCsv(own_folder + "forward_path.csv"))
    path.push_back(ValueOf(TermsOf(table, step["term"])).back());
  EXPECT_GT(path.size(), 3);
  EXPECT_EQ(table.FormulaOf(ValueOf(SelectForward(table, {}, candidates, {})).fit.term_list()),
            table.FormulaOf(path));
}

TEST(Regression, TakesRsForwardPathOnThePublishedTable) {
  ADRANK_NEEDS_DATA();
  const BinomialTable table = ReferenceTable(DataPath("reference/"), "cuse");
  const TermSelection selection =
      ValueOf(SelectForward(table, {}, ValueOf(TermsOf(table, "(age+educ+nomore)^2")), {}));
  EXPECT_EQ(table.FormulaOf(selection.fit.term_list()),
            "nomore+age+age:nomore+educ+age:educ+educ:nomore");
}

TEST(Regression, HandlesCountsPast32Bits) {
  const BinomialTable small = ReferenceTable(own_folder, "hides");
  const std::vector<Term> terms = ValueOf(TermsOf(small, "age*topic+format"));
  const Regression usual = ValueOf(FitRegression(small, terms, {}));
  const Regression huge =
      ValueOf(FitRegression(ReferenceTable(own_folder, "hides", 1e7), terms, {}));
  EXPECT_TRUE(huge.converged);
  EXPECT_NEAR(huge.intercept, usual.intercept, 1e-7);
  EXPECT_NEAR(huge.intercept_error * std::sqrt(1e7), usual.intercept_error, 1e-6);
  EXPECT_NEAR(huge.deviance / 1e7, usual.deviance, 1e-6);
}

TEST(Regression, LeavesAnAliasedColumnAtZeroAndStaysFiniteWithoutSuccesses) {
  const BinomialTable table = {{{"a", Side::kContext, {"x", "y", "z"}, {0, 1, 2}},
                                {"twin", Side::kContext, {"x", "y"}, {0, 1, 0}}},
                               3,
                               {0, 3},
                               {{0, 100, 10}, {1, 100, 50}, {2, 100, 0}}};
  const Regression fit = ValueOf(FitRegression(table, std::vector<Term>{{0}, {1}}, {}));
  EXPECT_EQ(fit.parameters, 3);
  EXPECT_EQ(fit.terms[1].aliased, 1);
  EXPECT_NEAR(fit.terms[0].coefficients[1], std::log(9), 1e-6);
  EXPECT_LT(fit.terms[0].coefficients[2], -10);
  EXPECT_GT(fit.terms[0].coefficients[2], -40);
  EXPECT_NEAR(fit.deviance, 0, 1e-5);
}

// The two ways of eliminating an item's effect are for items in few contexts and in many.
TEST(Regression, FindsThePlantedVariancesWithRareOrCommonSuccesses) {
  for (const auto& [contexts_per_item, successes_per_item] :
       {std::pair(5, 40.0), {60, 40.0}, {20, 1.0}}) {
    std::mt19937_64 random(1);
    BinomialTable table = {{{"kind"}}, 60};
    std::vector<double> effects;
    for (uint16_t context = 0; context < 60; ++context) {
      table.factors[0].levels.push_back(std::to_string(context));
      table.factors[0].level_of.push_back(context);
      effects.push_back(context % 2 == 0 ? 0.6 : -0.6);
    }
    const auto trials = static_cast<int>(1000 * successes_per_item / contexts_per_item);
    for (int item = 0; item < 5000; ++item) {
      const double own = std::normal_distribution(-7.2, 0.5)(random);
      for (int i = 0; i < contexts_per_item; ++i) {
        const uint32_t context = (item + i) % 60;
        table.rows.push_back(
            {context, 1.0 * trials,
             1.0 * std::binomial_distribution(
                       trials, 1 / (1 + std::exp(-own - effects[context])))(random)});
      }
      table.item_starts.push_back(table.rows.size());
    }
    const Regression fit =
        ValueOf(FitRegression(table, std::vector<Term>{{0}}, {Penalty::kEstimated, true}));
    EXPECT_TRUE(fit.converged);
    EXPECT_NEAR(fit.item_deviation, 0.5, 0.05) << contexts_per_item;
    EXPECT_NEAR(fit.terms[0].deviation, 0.6, 0.05) << contexts_per_item;
    // An item without data is expected to be like the mean item, not like the median one.
    EXPECT_NEAR(fit.intercept + fit.new_item_effect, -7.2 + 0.5 * 0.5 / 2, 0.05)
        << contexts_per_item;
  }
}

// Ads within campaigns within advertisers, with a landing domain that cuts across both.
TEST(GroupEffects, FindThePlantedVariancesOfNestedAndCrossedGroups) {
  constexpr int kAds = 6000;
  constexpr std::array kSizes = {400, 1200, 30};
  constexpr std::array kDeviations = {0.5, 0.3, 0.0};
  for (const int trials : {30'000, 2000}) {
    std::mt19937_64 random(1);
    std::vector<Grouping> groupings(kSizes.size());
    std::vector<double> scores(kAds, -7);
    for (size_t g = 0; g < kSizes.size(); ++g) {
      groupings[g].groups.resize(kSizes[g]);
      std::vector<double> effects(kSizes[g]);
      for (double& effect : effects) effect = kDeviations[g] * std::normal_distribution()(random);
      for (int ad = 0; ad < kAds; ++ad) {
        groupings[g].group_of.push_back(g < 2 ? ad * kSizes[g] / kAds : random() % kSizes[g]);
        scores[ad] += effects[groupings[g].group_of.back()];
      }
    }
    BinomialTable table = {{}, 1};
    for (const double score : scores) {
      const double rate = Logistic(score + std::normal_distribution(0.0, 0.3)(random));
      table.rows.push_back(
          {0, 1.0 * trials, 1.0 * std::binomial_distribution(trials, rate)(random)});
      table.item_starts.push_back(table.rows.size());
    }
    const Regression fit = ValueOf(FitRegression(table, {}, {Penalty::kEstimated, true}));
    const GroupEffects effects = FitGroupEffects(table, fit, groupings);
    for (size_t g = 0; g < kSizes.size(); ++g)
      EXPECT_NEAR(effects.groupings[g].deviation, kDeviations[g], 0.06) << trials << " " << g;
    EXPECT_NEAR(effects.item_deviation, 0.3, 0.05) << trials;

    // A new ad of groups that are all new is expected to be like the mean ad.
    double newcomer = fit.intercept + effects.new_item_effect;
    for (const auto& grouping : effects.groupings) newcomer += grouping.new_group_effect;
    EXPECT_NEAR(newcomer, Logit(TotalsOf(table).rate()), 0.04) << trials;
  }
}

}  // namespace
}  // namespace adrank
