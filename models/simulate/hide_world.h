// Simulated users and ads, with known hide rates and with targeting that biases the log.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "models/simulate/dwell_world.h"

namespace adrank {

// The standard deviation, in log odds, of the effects of age, interest and clicks as they are
// planted.
inline constexpr double kUsualUserSpread = 0.65;

struct HideWorldOptions {
  int ads = 1000;
  double hides_per_ad = 60;
  // How strongly ads are aimed at users who hide more, or less. At 1, an ad that is one standard
  // deviation out reaches each user in proportion to that user's odds of hiding.
  double targeting = 0.8;
  // Standard deviations in log odds: of what features leave unexplained of an ad's quality, and of
  // the effect of each pair of a user's interest and an ad's category.
  double unexplained = 0.4;
  double interaction = 0;
  // The same of the users' own effects, and of the apps'.
  double user_spread = kUsualUserSpread;
  double app_spread = 0;
};

class HideWorld {
 public:
  static constexpr const char* kUserFeatures = "age,interest,ad_clicks:log6";
  static constexpr const char* kAdFeatures = "category,format,spam:q10";
  static constexpr const char* kUserColumns = "age,interest,ad_clicks";
  static constexpr const char* kAdColumns = "category,format,spam";

  struct UserKind {
    std::string values;  // For kUserColumns.
    int interest;
    double effect;            // In log odds.
    double share;             // Of all impressions in the log.
    std::string app_id = {};  // Empty unless apps differ.
  };

  struct Ad {
    std::string values;  // For kAdColumns.
    int category;
    double score;  // In log odds.
    double aim;
    double impressions;
    double hide_rate;  // The truth: over all users of the log.
  };

  HideWorld(const HideWorldOptions& options, Random& random);

  // Makes a kind of user for each app, with the app's effect added. Ads are then aimed at apps too.
  void SpreadOverApps(std::span<const PlantedApp> apps, Random& random);

  // The truth in context.
  double RateOf(const Ad& ad, const UserKind& user) const;

  // Calls `emit(ad, user kind, impressions, hides)` for each pair that has impressions, in the
  // share `part` of the whole log.
  void DrawFeedback(double part, Random& random,
                    const std::function<void(size_t, size_t, int64_t, int64_t)>& emit) const;

  const std::vector<UserKind>& users() const { return users_; }
  const std::vector<Ad>& ads() const { return ads_; }

 private:
  // Sets the users' shares, the ads' impressions and their true rates.
  void Settle();
  std::vector<double> AudienceOf(const Ad& ad) const;

  HideWorldOptions options_;
  std::vector<UserKind> users_;
  std::vector<double> population_;  // By user kind, before any targeting.
  std::vector<Ad> ads_;
  std::vector<std::vector<double>> interactions_;  // By interest and category.
};

}  // namespace adrank
