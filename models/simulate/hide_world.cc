#include "models/simulate/hide_world.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace adrank {
namespace {

struct Level {
  const char* name;
  double effect;  // In log odds.
};

constexpr double kBaseLogOdds = -7.3;  // Hide rates come out near 0.1%.
constexpr std::array<Level, 6> kAges = {{{"18-24", 0.6},
                                         {"25-34", 0.3},
                                         {"35-44", 0},
                                         {"45-54", -0.2},
                                         {"55-64", -0.3},
                                         {"65+", -0.4}}};
constexpr std::array<Level, 6> kInterests = {{{"auto", 0.1},
                                              {"finance", 0.4},
                                              {"health", -0.2},
                                              {"retail", 0.5},
                                              {"sports", -0.3},
                                              {"travel", -0.5}}};
constexpr std::array<Level, 5> kAdClicks = {
    {{"0", -0.5}, {"1", 0.1}, {"4", 0.6}, {"15", 0.2}, {"60", -0.4}}};
constexpr std::array<Level, 8> kCategories = {{{"apps", 0},
                                               {"cars", -0.3},
                                               {"dating", 0.6},
                                               {"fashion", -0.2},
                                               {"food", -0.4},
                                               {"games", 0.2},
                                               {"loans", 0.4},
                                               {"travel", -0.3}}};
constexpr std::array<Level, 3> kFormats = {{{"image", 0}, {"text", -0.2}, {"video", 0.2}}};

}  // namespace

HideWorld::HideWorld(const HideWorldOptions& options, Random& random) : options_(options) {
  const double scale = options.user_spread / kUsualUserSpread;
  for (const Level& age : kAges) {
    for (int interest = 0; interest < std::ssize(kInterests); ++interest) {
      for (const Level& clicks : kAdClicks) {
        users_.push_back({fmt::format("{},{},{}", age.name, kInterests[interest].name, clicks.name),
                          interest,
                          scale * (age.effect + kInterests[interest].effect + clicks.effect), 0});
        population_.push_back(std::exp(Normal(0, 0.4, random)));
      }
    }
  }
  interactions_.assign(kInterests.size(), std::vector<double>(kCategories.size()));
  for (std::vector<double>& row : interactions_) {
    for (double& effect : row) effect = Normal(0, options.interaction, random);
  }
  // Half of the variance of an ad's aim comes with its category, and half is its own.
  std::vector<double> category_aims(kCategories.size());
  for (double& aim : category_aims) aim = Normal(0, std::sqrt(0.5), random);
  for (int i = 0; i < options.ads; ++i) {
    const auto category = static_cast<int>(random() % kCategories.size());
    const Level& format = kFormats[random() % kFormats.size()];
    const double spam = static_cast<double>(random() % 1000) / 1000;
    ads_.push_back(
        {fmt::format("{},{},{}", kCategories[category].name, format.name, spam), category,
         kBaseLogOdds + kCategories[category].effect + format.effect + (spam - 0.5) +
             Normal(0, options.unexplained, random),
         options.targeting * (category_aims[category] + Normal(0, std::sqrt(0.5), random)),
         std::exp(Normal(0, 0.6, random)), 0});
  }
  Settle();
}

void HideWorld::SpreadOverApps(std::span<const PlantedApp> apps, Random& random) {
  const std::vector<UserKind> users = std::exchange(users_, {});
  const std::vector<double> population = std::exchange(population_, {});
  for (const PlantedApp& app : apps) {
    const double effect = Normal(0, options_.app_spread, random);
    for (size_t i = 0; i < users.size(); ++i) {
      users_.push_back(
          {users[i].values, users[i].interest, users[i].effect + effect, 0, app.app_id});
      population_.push_back(population[i] * app.traffic);
    }
  }
  Settle();
}

void HideWorld::Settle() {
  double hides = 0;
  double impressions = 0;
  for (const Ad& ad : ads_) {
    const std::vector<double> audience = AudienceOf(ad);
    for (size_t i = 0; i < users_.size(); ++i) {
      users_[i].share += ad.impressions * audience[i];
      hides += ad.impressions * audience[i] * RateOf(ad, users_[i]);
    }
    impressions += ad.impressions;
  }
  for (UserKind& user : users_) user.share /= impressions;
  for (Ad& ad : ads_) {
    ad.impressions *= options_.hides_per_ad * options_.ads / hides;
    ad.hide_rate = 0;
    for (const UserKind& user : users_) ad.hide_rate += user.share * RateOf(ad, user);
  }
}

double HideWorld::RateOf(const Ad& ad, const UserKind& user) const {
  return 1 / (1 + std::exp(-(ad.score + user.effect + interactions_[user.interest][ad.category])));
}

std::vector<double> HideWorld::AudienceOf(const Ad& ad) const {
  std::vector<double> shares(users_.size());
  for (size_t i = 0; i < users_.size(); ++i)
    shares[i] = population_[i] * std::exp(ad.aim * users_[i].effect);
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;
  return shares;
}

void HideWorld::DrawFeedback(
    double part, Random& random,
    const std::function<void(size_t, size_t, int64_t, int64_t)>& emit) const {
  for (size_t ad = 0; ad < ads_.size(); ++ad) {
    const std::vector<double> audience = AudienceOf(ads_[ad]);
    for (size_t user = 0; user < users_.size(); ++user) {
      const int64_t impressions =
          std::poisson_distribution<int64_t>(part * ads_[ad].impressions * audience[user])(random);
      if (impressions == 0) continue;
      emit(ad, user, impressions,
           std::binomial_distribution(impressions, RateOf(ads_[ad], users_[user]))(random));
    }
  }
}

}  // namespace adrank
