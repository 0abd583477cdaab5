// The policy file, and how its layers and a request merge into the settings of one call.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "adrank/v1/policy.pb.h"
#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/model/auction_settings.h"

namespace adrank {

inline constexpr uint32_t kPolicyFormatVersion = 1;
inline constexpr int kNoNamedPolicy = -1;

// The choices in force for one app and policy name.
struct Settings {
  AuctionSettings auction;
  bool has_hide_price = false;
  std::optional<double> max_tau;
  v1::BillingRule billing_rule = v1::DISCOUNT_ACCIDENTAL;
  v1::ModelArm model = v1::MAIN_MODEL;
  int32_t max_token_age_seconds = 86'400;
  int policy_index = kNoNamedPolicy;  // A position in Policies::names().
};

// Immutable, so any thread may use it. Resolving allocates only to report an error.
class Policies {
 public:
  // The built-in defaults.
  Policies() = default;

  // Refuses an unknown key or a value out of range, and names it.
  static absl::StatusOr<Policies> FromJson(std::string_view json);

  // The named policy over the app's over the default. An unknown name is an error.
  absl::StatusOr<Settings> Resolve(std::string_view app_id, std::string_view name) const;

  // The same with the request's own fields on top, which are checked. It writes in place, because
  // every Rank calls it.
  absl::Status Resolve(const v1::RankRequest& request, Settings& settings) const;

  const std::string& version() const { return version_; }
  const std::vector<std::string>& names() const { return names_; }
  // The apps that have a policy of their own, sorted.
  std::vector<std::string> app_ids() const;
  bool uses_trial_model() const { return uses_trial_model_; }

 private:
  absl::Status Merge(std::string_view app_id, std::string_view name, Settings& settings) const;

  std::string version_;
  Settings default_;
  StringMap<Settings> apps_;
  std::vector<std::string> names_;
  StringMap<std::pair<int, v1::Policy>> named_;
  bool uses_trial_model_ = false;
};

}  // namespace adrank
