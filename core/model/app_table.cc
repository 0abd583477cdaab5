#include "core/model/app_table.h"

#include "core/model/limits.h"
#include "core/model/terms.h"
#include "core/model/values.h"

namespace adrank {
namespace {

v1::FullPriceReason WhyFullPrice(const v1::Model& model, const v1::App& app) {
  if (ToMillionths(app.discount_factor()) < kMillion) return v1::FULL_PRICE_REASON_UNSPECIFIED;
  if (app.app_id() == model.pivot_app_id()) return v1::PIVOT_APP;
  if (app.cannot_tell() != v1::CANNOT_TELL_CAUSE_UNSPECIFIED) return v1::CANNOT_TELL;
  const v1::ClickStatistics& seen = app.statistics();
  if (app.has_statistics() && seen.measured_clicks() < kMinClicksForDiscount &&
      seen.effective_clicks() < kMinClicksForDiscount) {
    return v1::TOO_FEW_CLICKS;
  }
  return v1::NO_WORSE_THAN_PIVOT;
}

AppTerms UnderEachRule(const v1::BillingTerms& terms) {
  AppTerms result;
  for (size_t i = 0; i < result.terms.size(); ++i) {
    result.terms[i] = terms;
    result.terms[i].set_rule(static_cast<v1::BillingRule>(i + 1));
  }
  return result;
}

// `unit` is the app itself or one of its segments.
template <typename Unit>
AppTerms TermsOf(const v1::Model& model, int app_index, const Unit& unit, const TokenCodec& codec) {
  const v1::App& app = model.apps(app_index);
  v1::BillingTerms terms;
  terms.set_model_version(model.version());
  terms.set_threshold_ms(unit.threshold_ms());
  terms.set_factor_millionths(ToMillionths(app.discount_factor()));
  if (unit.dwell_resolution_ms() > 1) terms.set_dwell_resolution_ms(unit.dwell_resolution_ms());
  terms.set_full_price_reason(WhyFullPrice(model, app));

  AppTerms result = UnderEachRule(terms);
  result.app_index = app_index;
  for (size_t i = 0; i < result.terms.size(); ++i) {
    codec.Encode(result.terms[i], app.app_id(), result.tokens[i]);
  }
  if (unit.has_mixture()) result.posterior.emplace(unit.mixture());
  if (unit.has_long_click_ms()) result.long_click_ms = unit.long_click_ms();
  return result;
}

}  // namespace

DwellAdvice AppTerms::Advise(int64_t dwell_ms) const {
  const int64_t judged_ms = JudgedDwellMs(dwell_ms, terms.front().dwell_resolution_ms());
  DwellAdvice advice;
  if (posterior) advice.accidental_probability = posterior->At(static_cast<double>(judged_ms));
  if (long_click_ms) advice.long_click = judged_ms >= *long_click_ms;
  return advice;
}

AppTable::AppTable(const v1::Model& model, TokenCodec codec) : codec_(std::move(codec)) {
  apps_.resize(model.apps_size());
  for (int i = 0; i < model.apps_size(); ++i) {
    const v1::App& app = model.apps(i);
    positions_.emplace(app.app_id(), i);
    apps_[i].terms = TermsOf(model, i, app, codec_);
    for (const v1::Segment& segment : app.segments()) {
      apps_[i].segments.emplace(segment.segment(), TermsOf(model, i, segment, codec_));
    }
  }
  v1::BillingTerms unknown;
  unknown.set_model_version(model.version());
  unknown.set_threshold_ms(model.default_threshold_ms());
  unknown.set_factor_millionths(kMillion);
  unknown.set_full_price_reason(v1::UNKNOWN_APP);
  unknown_ = UnderEachRule(unknown);
}

const AppTerms& AppTable::Find(std::string_view app_id, std::string_view segment) const {
  const uint32_t* position = FindById(positions_, app_id);
  if (position == nullptr) return unknown_;
  const App& app = apps_[*position];
  const AppTerms* own = segment.empty() ? nullptr : FindById(app.segments, segment);
  return own != nullptr ? *own : app.terms;
}

void AppTable::Token(const AppTerms& terms, v1::BillingRule rule, std::string_view app_id,
                     std::string& token) const {
  if (terms.app_index == kUnknownApp) {
    codec_.Encode(terms.under(rule), CanonicalId(app_id), token);
  } else {
    token = terms.tokens[rule - 1];
  }
}

}  // namespace adrank
