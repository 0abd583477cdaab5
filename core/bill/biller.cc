#include "core/bill/biller.h"

#include "core/bill/charge.h"
#include "core/bill/winner_terms.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

absl::Status CheckClick(const v1::Click& click) {
  if (click.app_id().empty()) return Invalid("app_id is missing");
  if (!click.has_cpc_micros()) return Invalid("cpc_micros is missing");
  if (click.cpc_micros() < 0 || click.cpc_micros() > kMaxMoneyMicros) {
    return Invalid("cpc_micros is {}; it must be from 0 to {}", click.cpc_micros(),
                   kMaxMoneyMicros);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Biller::Check(const Snapshot& snapshot, const v1::BillRequest& request) {
  if (request.clicks_size() > kMaxClicks) {
    return Invalid("clicks has {} entries; the limit is {}", request.clicks_size(), kMaxClicks);
  }
  // A token outranks the policy, and must still bill once the A/B arm that made it is gone.
  if (request.policy().empty() ||
      std::ranges::none_of(request.clicks(),
                           [](const v1::Click& click) { return click.billing_token().empty(); })) {
    return absl::OkStatus();
  }
  return snapshot.policies->Resolve("", request.policy()).status();
}

absl::Status Biller::Bill(const Snapshot& snapshot, std::string_view policy, const v1::Click& click,
                          v1::Charge& charge) {
  const std::string& token = click.billing_token();
  const bool for_winner = IsWinnerToken(token);
  if (for_winner) {
    ADRANK_RETURN_IF_ERROR(snapshot.model->apps.codec().Decode(token, winner_));
    ADRANK_RETURN_IF_ERROR(CheckAgainst(winner_, click));
  } else {
    ADRANK_RETURN_IF_ERROR(CheckClick(click));
  }
  const std::string& app_id = for_winner ? winner_.app_id() : click.app_id();
  const int64_t cpc_micros = for_winner ? PricePerClick(winner_) : click.cpc_micros();

  ADRANK_ASSIGN_OR_RETURN(const Settings settings,
                          snapshot.policies->Resolve(app_id, token.empty() ? policy : ""));
  const AppTable& apps = snapshot.ModelFor(settings).apps;
  const AppTerms& current = apps.Find(app_id, click.segment());
  terms_ = &current.under(settings.billing_rule);
  if (for_winner) {
    terms_ = &winner_.terms();
    Describe(winner_, charge);
  } else if (token.empty()) {
    apps.Token(current, settings.billing_rule, app_id, *charge.mutable_billing_token());
  } else if (!IsSameSecret(token, current.tokens[settings.billing_rule - 1])) {
    // Most app tokens are the current one, whose terms are at hand.
    ADRANK_RETURN_IF_ERROR(apps.codec().Decode(token, app_id, decoded_));
    terms_ = &decoded_;
  }
  if (!token.empty()) charge.set_billing_token(token);
  model_ = settings.model;
  app_index_ = current.app_index;

  // A device's clock that was set back gives a real click a negative dwell.
  const std::optional<int64_t> dwell_ms = click.has_dwell_ms() && click.dwell_ms() >= 0
                                              ? std::optional(click.dwell_ms())
                                              : std::nullopt;
  const ClickCharge result = ChargeClick(*terms_, cpc_micros, dwell_ms);
  charge.set_click_id(click.click_id());
  charge.set_verdict(result.verdict);
  charge.set_charge_micros(result.charge_micros);
  charge.set_discount_micros(cpc_micros - result.charge_micros);
  charge.set_threshold_ms(terms_->threshold_ms());
  charge.set_reason(result.reason);
  charge.set_model_version(terms_->model_version());
  if (dwell_ms) {
    const DwellAdvice advice = current.Advise(*dwell_ms);
    if (advice.accidental_probability) {
      charge.set_accidental_probability(*advice.accidental_probability);
    }
    if (advice.long_click) charge.set_long_click(*advice.long_click);
  }
  return absl::OkStatus();
}

}  // namespace adrank
