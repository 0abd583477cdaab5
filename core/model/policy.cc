#include "core/model/policy.h"

#include <algorithm>
#include <map>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/model/limits.h"
#include "core/model/model_check.h"
#include "core/model/model_file.h"
#include "core/model/values.h"

namespace adrank {
namespace {

absl::Status CheckShare(std::string_view field, double value) {
  if (value >= 0 && value < 1) return absl::OkStatus();
  return Invalid("{} is {}; it must be at least 0 and below 1, so 5% is 0.05", field, value);
}

absl::Status CheckMicros(std::string_view field, int64_t value, int64_t limit) {
  if (value >= 0 && value <= limit) return absl::OkStatus();
  return Invalid("{} is {}; it must be from 0 to {}", field, value, limit);
}

absl::Status CheckChoice(std::string_view field, bool present, int value, int last) {
  if (!present || (value > 0 && value <= last)) return absl::OkStatus();
  return Invalid("{} is unspecified or unknown ({}); name a choice or leave it out", field, value);
}

// `Layer` is v1::Policy or v1::RankRequest, which share these fields.
template <typename Layer>
absl::Status CheckAuctionFields(const Layer& layer) {
  ADRANK_RETURN_IF_ERROR(CheckChoice("rule", layer.has_rule(), layer.rule(), v1::RankRule_MAX));
  ADRANK_RETURN_IF_ERROR(CheckShare("tau", layer.tau()));
  ADRANK_RETURN_IF_ERROR(
      CheckMicros("hide_price_micros", layer.hide_price_micros(), kMaxHidePriceMicros));
  ADRANK_RETURN_IF_ERROR(
      CheckMicros("floor_cpm_micros", layer.floor_cpm_micros(), kMaxMoneyMicros));
  return CheckMicros("floor_micros", layer.floor_micros(), kMaxMoneyMicros);
}

template <typename Layer>
void ApplyAuctionFields(const Layer& layer, Settings& settings) {
  if (layer.has_rule()) settings.auction.rule = layer.rule();
  if (layer.has_tau()) settings.auction.tau = layer.tau();
  if (layer.has_floor_micros()) settings.auction.floor_micros = layer.floor_micros();
  if (layer.has_floor_cpm_micros()) settings.auction.floor_cpm_micros = layer.floor_cpm_micros();
  if (layer.has_hide_price_micros()) {
    settings.auction.hide_price_micros = layer.hide_price_micros();
    settings.has_hide_price = true;
  }
}

void Apply(const v1::Policy& policy, Settings& settings) {
  ApplyAuctionFields(policy, settings);
  if (policy.has_max_tau()) settings.max_tau = policy.max_tau();
  if (policy.has_pricing()) settings.auction.pricing = policy.pricing();
  if (policy.has_billing_rule()) settings.billing_rule = policy.billing_rule();
  if (policy.has_model()) settings.model = policy.model();
  if (policy.has_max_token_age_seconds()) {
    settings.max_token_age_seconds = static_cast<int32_t>(policy.max_token_age_seconds());
  }
}

absl::Status CheckRule(const Settings& settings) {
  if (settings.auction.rule == v1::HIDE_PRICED && !settings.has_hide_price) {
    return Invalid("rule HIDE_PRICED needs hide_price_micros");
  }
  if (settings.auction.rule == v1::QUALITY_DISCOUNTED && settings.max_tau) {
    return Invalid(
        "rule QUALITY_DISCOUNTED has no band, so it cannot keep to the policy's max_tau");
  }
  return absl::OkStatus();
}

// Checks `policy` by itself and on top of `base`, and returns the two merged.
absl::StatusOr<Settings> Layered(const v1::Policy& policy, Settings base) {
  ADRANK_RETURN_IF_ERROR(CheckAuctionFields(policy));
  ADRANK_RETURN_IF_ERROR(CheckShare("max_tau", policy.max_tau()));
  ADRANK_RETURN_IF_ERROR(
      CheckChoice("pricing", policy.has_pricing(), policy.pricing(), v1::Pricing_MAX));
  ADRANK_RETURN_IF_ERROR(CheckChoice("billing_rule", policy.has_billing_rule(),
                                     policy.billing_rule(), v1::BillingRule_MAX));
  ADRANK_RETURN_IF_ERROR(
      CheckChoice("model", policy.has_model(), policy.model(), v1::ModelArm_MAX));
  if (const int64_t age = policy.max_token_age_seconds();
      policy.has_max_token_age_seconds() && (age < 1 || age > kMaxTokenAgeSeconds)) {
    return Invalid("max_token_age_seconds is {}; it must be from 1 to {}", age,
                   kMaxTokenAgeSeconds);
  }
  Apply(policy, base);
  if (base.max_tau && policy.tau() > *base.max_tau) {
    return Invalid("tau is {}, above max_tau of {}", policy.tau(), *base.max_tau);
  }
  ADRANK_RETURN_IF_ERROR(CheckRule(base));
  return base;
}

}  // namespace

absl::StatusOr<Policies> Policies::FromJson(std::string_view json) {
  v1::PolicyFile file;
  ADRANK_RETURN_IF_ERROR(ParseJson(json, file));
  if (file.format_version() > kPolicyFormatVersion) {
    return Invalid("format_version is {}, and this release reads up to {}; upgrade adrank",
                   file.format_version(), kPolicyFormatVersion);
  }
  if (file.policies_size() > kMaxNamedPolicies) {
    return Invalid("there are {} named policies; the limit is {}", file.policies_size(),
                   kMaxNamedPolicies);
  }
  Policies result;
  result.version_ = file.version().empty() ? ContentVersion(json) : file.version();
  ADRANK_RETURN_IF_ERROR(CheckVersion(result.version_));

  const auto layer = [&](const std::string& where,
                         const v1::Policy& policy) -> absl::StatusOr<Settings> {
    result.uses_trial_model_ |= policy.model() == v1::TRIAL_MODEL;
    absl::StatusOr<Settings> settings = Layered(policy, result.default_);
    return settings.ok() ? settings : At(where, settings.status());
  };
  ADRANK_ASSIGN_OR_RETURN(result.default_, layer("default", file.default_()));
  for (const auto& [app_id, policy] : file.apps()) {
    ADRANK_ASSIGN_OR_RETURN(result.apps_[app_id], layer("apps." + Quoted(app_id), policy));
  }
  const std::map<std::string, v1::Policy> sorted(file.policies().begin(), file.policies().end());
  for (const auto& [name, policy] : sorted) {
    if (name.empty()) return Invalid("policies: a policy needs a name");
    ADRANK_RETURN_IF_ERROR(layer("policies." + Quoted(name), policy).status());
    // A request may name any policy for any app, so no such pair may be bound to fail.
    for (auto [app_id, settings] : result.apps_) {
      Apply(policy, settings);
      if (const absl::Status status = CheckRule(settings); !status.ok()) {
        return At(fmt::format("policies.{} on apps.{}", Quoted(name), Quoted(app_id)), status);
      }
    }
    result.named_[name] = {static_cast<int>(result.names_.size()), policy};
    result.names_.push_back(name);
  }
  return result;
}

std::vector<std::string> Policies::app_ids() const {
  std::vector<std::string> ids;
  ids.reserve(apps_.size());
  for (const auto& [app_id, settings] : apps_) ids.push_back(app_id);
  std::ranges::sort(ids);
  return ids;
}

absl::Status Policies::Merge(std::string_view app_id, std::string_view name,
                             Settings& settings) const {
  const Settings* own = apps_.empty() ? nullptr : FindById(apps_, app_id);
  settings = own != nullptr ? *own : default_;
  if (!name.empty()) {
    const auto* named = FindOrNull(named_, name);
    if (named == nullptr) return Invalid("policy {} is not in the policy file", Quoted(name));
    settings.policy_index = named->first;
    Apply(named->second, settings);
  }
  if (settings.max_tau) settings.auction.tau = std::min(settings.auction.tau, *settings.max_tau);
  return absl::OkStatus();
}

absl::StatusOr<Settings> Policies::Resolve(std::string_view app_id, std::string_view name) const {
  Settings settings;
  ADRANK_RETURN_IF_ERROR(Merge(app_id, name, settings));
  return settings;
}

absl::Status Policies::Resolve(const v1::RankRequest& request, Settings& settings) const {
  ADRANK_RETURN_IF_ERROR(CheckAuctionFields(request));
  ADRANK_RETURN_IF_ERROR(Merge(request.app_id(), request.policy(), settings));
  ApplyAuctionFields(request, settings);
  if (settings.max_tau && settings.auction.tau > *settings.max_tau) {
    return Invalid("tau is {}, above the policy's max_tau of {}", request.tau(), *settings.max_tau);
  }
  if (request.has_slot_count()) {
    if (request.slot_count() < 1 || request.slot_count() > kMaxSlots) {
      return Invalid("slot_count is {}; it must be from 1 to {}", request.slot_count(), kMaxSlots);
    }
    settings.auction.slot_count = request.slot_count();
  }
  return CheckRule(settings);
}

}  // namespace adrank
