#include "models/rollout/model_diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/model/model_file.h"
#include "models/rollout/model_effect.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

using v1::Warning;

// An app is large, and judged by itself, from this share of the clicks. With fewer clicks than the
// second figure its terms move by chance.
constexpr double kLargeAppShare = 0.01;
constexpr double kLargeAppClicks = 1000;

// How far a share may move from one model to the next.
struct Limit {
  bool IsPassedBy(double before, double after) const {
    return std::abs(after - before) > points || (before >= vanishing_from && after < before / 5);
  }

  double points;
  double vanishing_from;  // A share of this size may not lose four fifths of itself either.
};
// Doubling or halving a threshold of 1.8 s passes this.
constexpr Limit kUsualLimit = {0.1, 0.05};
// The mean includes small apps, which get their discounts as their clicks come in.
constexpr Limit kMeanDiscountLimit = {0.25, 0.02};

// The factor by which a median hide rate may change.
constexpr double kMaxRateChange = 3;
// How far the typical made-up ad may lie from the mean of the real ones, and the lowest twentieth.
constexpr double kMaxRateFromMean = 10;
constexpr double kMaxLowRateFromMean = 1000;

constexpr const char* kAnyUnknownApp = "(unknown)";

bool DifferBy(double factor, double a, double b) { return a > factor * b || b > factor * a; }

struct SizedApp {
  const v1::App* app;
  double click_share;
  bool large;
};

// Largest first. In a model that was not fitted, the apps count alike.
std::vector<SizedApp> SizedApps(const v1::Model& model) {
  const auto clicks = [](const v1::App& app) {
    const v1::ClickStatistics& seen = app.statistics();
    return std::max({1.0, static_cast<double>(seen.clicks()), seen.effective_clicks()});
  };
  double total = 0;
  for (const v1::App& app : model.apps()) total += clicks(app);
  std::vector<SizedApp> apps;
  for (const v1::App& app : model.apps()) {
    const double share = clicks(app) / total;
    const bool steady = !app.has_statistics() || clicks(app) >= kLargeAppClicks;
    apps.push_back({&app, share, steady && share >= kLargeAppShare});
  }
  std::ranges::stable_sort(apps, std::greater(), &SizedApp::click_share);
  return apps;
}

// Adds the app's segments to `segments`.
void AddSegments(const v1::App& app, std::set<std::string>& segments) {
  for (const v1::Segment& segment : app.segments()) segments.insert(segment.segment());
}

std::string Subject(const std::string& app_id, const std::string& segment) {
  return segment.empty() ? app_id : app_id + "/" + segment;
}

void JudgeAlone(const ModelEffect& model, Warnings& warnings) {
  const auto judge_threshold = [&](const std::string& subject, const v1::ClickEffect& effect) {
    if (effect.accidental_share() <= 0.5) return;
    Warn(warnings, Warning::THRESHOLD_IMPLAUSIBLE, subject, effect.threshold_ms());
  };
  judge_threshold(kAnyUnknownApp, model.OnClicks(""));
  for (const auto& [app, click_share, large] : SizedApps(model.model())) {
    if (!large) continue;
    std::set<std::string> segments = {""};
    AddSegments(*app, segments);
    for (const std::string& segment : segments) {
      judge_threshold(Subject(app->app_id(), segment), model.OnClicks(app->app_id(), segment));
    }
  }

  const double mean = model.mean_hide_rate();
  const auto judge_rates = [&](const std::string& subject, const std::vector<double>& rates) {
    if (rates.empty()) return;
    if (const double median = Quantile(rates, 0.5); DifferBy(kMaxRateFromMean, median, mean)) {
      Warn(warnings, Warning::HIDE_RATES_IMPLAUSIBLE, subject, median, mean);
    } else if (const double low = Quantile(rates, 0.05); kMaxLowRateFromMean * low < mean) {
      Warn(warnings, Warning::HIDE_RATES_IMPLAUSIBLE, subject, low, mean);
    }
  };
  judge_rates("unknown", {model.summary().unknown_ad_hide_rate()});
  judge_rates("new", model.new_ad_rates());
  judge_rates("known", model.rates_in_context());
}

void JudgeAccidentalShare(const std::string& subject, double before, double after,
                          Warnings& warnings) {
  if (kUsualLimit.IsPassedBy(before, after)) {
    Warn(warnings, Warning::ACCIDENTAL_SHARE_MOVES, subject, after, before);
  }
}

void JudgeDiscount(const std::string& subject, double factor_before, double factor_after,
                   Limit limit, Warnings& warnings) {
  if (limit.IsPassedBy(1 - factor_before, 1 - factor_after)) {
    Warn(warnings, Warning::DISCOUNT_MOVES, subject, 1 - factor_after, 1 - factor_before);
  }
}

// Lists what changes for one app of the old model and its segments, and judges it if it is large.
void DiffApp(const SizedApp& sized, const ModelEffect& before, const ModelEffect& after,
             v1::ModelDiff& diff) {
  const std::string& app_id = sized.app->app_id();
  const int position = after.index().apps.Find(app_id, "").app_index;
  std::set<std::string> segments = {""};
  AddSegments(*sized.app, segments);
  if (position != kUnknownApp) AddSegments(after.model().apps(position), segments);
  for (const std::string& segment : segments) {
    const v1::ClickEffect was = before.OnClicks(app_id, segment);
    const v1::ClickEffect now = after.OnClicks(app_id, segment);
    if (sized.large) {
      JudgeAccidentalShare(Subject(app_id, segment), was.accidental_share(), now.accidental_share(),
                           *diff.mutable_warnings());
    }
    if (sized.large && segment.empty()) {
      JudgeDiscount(app_id, was.discount_factor(), now.discount_factor(), kUsualLimit,
                    *diff.mutable_warnings());
    }
    // A segment has its app's factor, so only its threshold is news.
    const bool app_changes =
        position == kUnknownApp || was.discount_factor() != now.discount_factor();
    if (was.threshold_ms() == now.threshold_ms() && !(app_changes && segment.empty())) continue;
    v1::ModelDiff::App& change = *diff.add_apps();
    change.set_app_id(app_id);
    change.set_segment(segment);
    change.set_click_share(sized.click_share);
    *change.mutable_before() = was;
    if (position != kUnknownApp) *change.mutable_after() = now;
  }
}

// The means are over the old model's clicks. They catch a change to many small apps.
void JudgeMeans(const std::vector<SizedApp>& apps, const ModelEffect& before,
                const ModelEffect& after, Warnings& warnings) {
  const auto mean = [&](const ModelEffect& model, double (v1::ClickEffect::*figure)() const) {
    double sum = 0;
    for (const SizedApp& sized : apps) {
      sum += sized.click_share * (model.OnClicks(sized.app->app_id()).*figure)();
    }
    return sum;
  };
  JudgeAccidentalShare("", mean(before, &v1::ClickEffect::accidental_share),
                       mean(after, &v1::ClickEffect::accidental_share), warnings);
  JudgeDiscount("", mean(before, &v1::ClickEffect::discount_factor),
                mean(after, &v1::ClickEffect::discount_factor), kMeanDiscountLimit, warnings);
}

void DiffApps(const ModelEffect& before, const ModelEffect& after, v1::ModelDiff& diff) {
  const std::vector<SizedApp> old_apps = SizedApps(before.model());
  double gone_share = 0;
  for (const SizedApp& sized : old_apps) {
    DiffApp(sized, before, after, diff);
    if (after.Knows(sized.app->app_id())) {
      diff.set_kept_apps(diff.kept_apps() + 1);
    } else {
      gone_share += sized.click_share;
    }
  }
  for (const auto& [app, click_share, large] : SizedApps(after.model())) {
    if (before.Knows(app->app_id())) continue;
    v1::ModelDiff::App& change = *diff.add_apps();
    change.set_app_id(app->app_id());
    change.set_click_share(click_share);
    *change.mutable_after() = after.OnClicks(app->app_id());
  }
  v1::ModelDiff::App& unknown = *diff.mutable_unknown_app();
  *unknown.mutable_before() = before.OnClicks("");
  *unknown.mutable_after() = after.OnClicks("");

  // The first click half has nothing to be compared with.
  if (old_apps.empty()) return;
  Warnings& warnings = *diff.mutable_warnings();
  if (warnings.empty()) JudgeMeans(old_apps, before, after, warnings);
  JudgeAccidentalShare(kAnyUnknownApp, unknown.before().accidental_share(),
                       unknown.after().accidental_share(), warnings);
  if (2 * diff.kept_apps() < std::ssize(old_apps) || gone_share > 0.5) {
    Warn(warnings, Warning::APPS_GONE, "", gone_share);
  }
}

// `old_rates` and `new_rates` are of the same ads.
void JudgeOrder(const std::vector<double>& old_rates, const std::vector<double>& new_rates,
                Warnings& warnings) {
  // The order says something only among many ads whose old rates really differ.
  constexpr size_t kLeastAds = 100;
  constexpr double kLeastSpread = 1.5;
  constexpr double kLeastCorrelation = 0.1;
  if (old_rates.size() < kLeastAds ||
      Quantile(old_rates, 0.9) <= kLeastSpread * Quantile(old_rates, 0.1)) {
    return;
  }
  const double correlation = RankCorrelation(old_rates, new_rates);
  if (correlation > kLeastCorrelation) return;
  Warn(warnings, Warning::AD_ORDER_UNRELATED, "", std::isnan(correlation) ? 0 : correlation);
}

void DiffKnownAds(const ModelEffect& before, const ModelEffect& after, v1::ModelDiff& diff) {
  constexpr size_t kShown = 10;
  constexpr double kTiny = 1e-12;  // Keeps the ratio of two rates of 0 at 1.
  std::vector<double> old_rates;
  std::vector<double> new_rates;
  std::vector<double> ratios;
  std::vector<std::tuple<double, size_t, const std::string*>> movers;
  for (const v1::Ad& ad : before.model().ads()) {
    const KnownAd* now = after.index().hide_rates.Find(ad.ad_id());
    if (now == nullptr) continue;
    old_rates.push_back(ad.hide_rate());
    new_rates.push_back(now->hide_rate());
    const double ratio = ratios.emplace_back((new_rates.back() + kTiny) / (ad.hide_rate() + kTiny));
    if (ratio != 1) movers.emplace_back(std::min(ratio, 1 / ratio), ratios.size() - 1, &ad.ad_id());
  }
  const int old_count = before.model().ads_size();
  diff.set_kept_ads(static_cast<int>(ratios.size()));
  if (2 * diff.kept_ads() < old_count) {
    Warn(*diff.mutable_warnings(), Warning::ADS_GONE, "", old_count - diff.kept_ads(), old_count);
  }
  if (movers.empty()) return;

  const auto shown = movers.begin() + static_cast<ptrdiff_t>(std::min(movers.size(), kShown));
  std::ranges::partial_sort(movers, shown);
  for (const auto& [closeness, i, ad_id] : std::span(movers.begin(), shown)) {
    v1::ModelDiff::Ad& ad = *diff.add_ads();
    ad.set_ad_id(*ad_id);
    ad.set_before(old_rates[i]);
    ad.set_after(new_rates[i]);
  }
  diff.mutable_rate_ratios()->set_low(Quantile(ratios, 0.05));
  diff.mutable_rate_ratios()->set_median(Quantile(ratios, 0.5));
  diff.mutable_rate_ratios()->set_high(Quantile(ratios, 0.95));
  JudgeOrder(old_rates, new_rates, *diff.mutable_warnings());
}

void JudgeMedianRates(const v1::ModelSummary& before, const v1::ModelSummary& after,
                      Warnings& warnings) {
  const auto judge = [&](const std::string& subject, double was, double now) {
    if (DifferBy(kMaxRateChange, was, now))
      Warn(warnings, Warning::HIDE_RATES_MOVE, subject, now, was);
  };
  if (before.has_known_ad_hide_rate() && after.has_known_ad_hide_rate()) {
    judge("known", before.known_ad_hide_rate(), after.known_ad_hide_rate());
  }
  // A model that scores no features takes a new ad for an unknown one.
  if (before.has_new_ad_hide_rate()) {
    judge("new", before.new_ad_hide_rate(),
          after.has_new_ad_hide_rate() ? after.new_ad_hide_rate() : after.unknown_ad_hide_rate());
  }
  judge("unknown", before.unknown_ad_hide_rate(), after.unknown_ad_hide_rate());
}

}  // namespace

v1::ModelDiff DiffModels(const v1::Model& old_model, const v1::Model& new_model) {
  const ModelEffect before(old_model);
  const ModelEffect after(new_model);
  v1::ModelDiff diff;
  *diff.mutable_before() = before.summary();
  *diff.mutable_after() = after.summary();
  DiffApps(before, after, diff);
  DiffKnownAds(before, after, diff);
  if (HasHideHalf(old_model))
    JudgeMedianRates(diff.before(), diff.after(), *diff.mutable_warnings());
  JudgeAlone(after, *diff.mutable_warnings());
  return diff;
}

Warnings Implausibilities(const v1::Model& model) {
  Warnings warnings;
  JudgeAlone(ModelEffect(model), warnings);
  return warnings;
}

}  // namespace adrank
