#include "models/rollout/model_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/report/model_sections.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

template <typename Item, typename Items, typename IdOf>
auto IndexOf(const Items& items, IdOf id_of) {
  absl::flat_hash_map<std::string_view, const Item*, StringHash> index;
  for (const Item& item : items) index[std::invoke(id_of, item)] = &item;
  return index;
}

std::string Change(const std::string& before, const std::string& after) {
  return before == after ? before : before + " -> " + after;
}

std::string CountChange(std::string_view what, int before, int after, int64_t kept) {
  return fmt::format("{}: {} ({} new, {} gone).", what,
                     Change(WithCommas(before), WithCommas(after)), WithCommas(after - kept),
                     WithCommas(before - kept));
}

bool SameSegments(const v1::App& a, const v1::App& b) {
  return std::ranges::equal(
      a.segments(), b.segments(), [](const v1::Segment& x, const v1::Segment& y) {
        return x.segment() == y.segment() && x.threshold_ms() == y.threshold_ms();
      });
}

// Means over the old model's clicks, or over its apps where it has no counts.
struct AppMeans {
  void Add(const v1::App& app, double weight) {
    total += weight;
    threshold_ms += weight * app.threshold_ms();
    cut += weight * (1 - app.discount_factor());
  }

  double total = 0;
  double threshold_ms = 0;
  double cut = 0;  // 1 less the factor.
};

void DiffApps(const v1::Model& before, const v1::Model& after, ModelDiff& diff) {
  const auto new_apps = IndexOf<v1::App>(after.apps(), &v1::App::app_id);
  Section section = {
      "Apps that change, largest first", "", {{"app", "note", "threshold", "factor"}, 2}};
  AppMeans old_means;
  AppMeans new_means;
  double all_weight = 0;
  int64_t kept = 0;
  const auto factor = [](const v1::App& app) {
    return fmt::format("{:.3f}", app.discount_factor());
  };
  for (const int i : AppsBySize(before)) {
    const v1::App& was = before.apps(i);
    const auto weight = static_cast<double>(std::max<int64_t>(was.statistics().clicks(), 1));
    all_weight += weight;
    const v1::App* const* found = FindOrNull(new_apps, was.app_id());
    if (found == nullptr) {
      section.table.rows.push_back(
          {was.app_id(), "gone", InSeconds(was.threshold_ms()), factor(was)});
      continue;
    }
    const v1::App& now = **found;
    ++kept;
    old_means.Add(was, weight);
    new_means.Add(now, weight);
    const std::string note = was.threshold_source() != now.threshold_source()
                                 ? Change(v1::ThresholdSource_Name(was.threshold_source()),
                                          v1::ThresholdSource_Name(now.threshold_source()))
                             : SameSegments(was, now) ? ""
                                                      : "segments differ";
    if (!note.empty() || was.threshold_ms() != now.threshold_ms() ||
        was.discount_factor() != now.discount_factor()) {
      section.table.rows.push_back(
          {was.app_id(), note, Change(InSeconds(was.threshold_ms()), InSeconds(now.threshold_ms())),
           Change(factor(was), factor(now))});
    }
  }
  const auto old_apps = IndexOf<v1::App>(before.apps(), &v1::App::app_id);
  for (const int i : AppsBySize(after)) {
    const v1::App& app = after.apps(i);
    if (!old_apps.contains(app.app_id()))
      section.table.rows.push_back(
          {app.app_id(), "new", InSeconds(app.threshold_ms()), factor(app)});
  }
  section.note = fmt::format(
      "{} Pivot: {}. Default threshold: {}.",
      CountChange("Apps", before.apps_size(), after.apps_size(), kept),
      Change(Quoted(before.pivot_app_id()), Quoted(after.pivot_app_id())),
      Change(InSeconds(before.default_threshold_ms()), InSeconds(after.default_threshold_ms())));
  if (section.table.rows.empty()) section.title = "No app changes";
  diff.sections.push_back(std::move(section));

  if (2 * kept < before.apps_size() || 2 * old_means.total < all_weight) {
    diff.alarms.push_back(fmt::format("{} of {} apps are gone, with {} of the clicks",
                                      before.apps_size() - kept, before.apps_size(),
                                      Percent(1 - old_means.total / all_weight, 0)));
  }
  if (kept == 0) return;
  const double old_cut = old_means.cut / old_means.total;
  const double new_cut = new_means.cut / new_means.total;
  if (std::abs(new_cut - old_cut) > 0.25 || (old_cut > 0.02 && new_cut < old_cut / 5)) {
    diff.alarms.push_back(fmt::format("the mean discount factor goes from {:.3f} to {:.3f}",
                                      1 - old_cut, 1 - new_cut));
  }
  if (new_means.threshold_ms > 2 * old_means.threshold_ms ||
      2 * new_means.threshold_ms < old_means.threshold_ms) {
    diff.alarms.push_back(fmt::format("the mean threshold goes from {} to {}",
                                      InSeconds(old_means.threshold_ms / old_means.total),
                                      InSeconds(new_means.threshold_ms / new_means.total)));
  }
}

void DiffAds(const v1::Model& before, const v1::Model& after, ModelDiff& diff) {
  constexpr size_t kShown = 10;
  constexpr double kTiny = 1e-12;
  const auto new_ads = IndexOf<v1::Ad>(after.ads(), &v1::Ad::ad_id);
  std::vector<double> old_rates;
  std::vector<double> new_rates;
  std::vector<double> moves;  // Logs of ratios.
  std::vector<std::tuple<double, size_t, const std::string*>> movers;
  for (const v1::Ad& was : before.ads()) {
    const v1::Ad* const* now = FindOrNull(new_ads, was.ad_id());
    if (now == nullptr) continue;
    old_rates.push_back(was.hide_rate());
    new_rates.push_back((*now)->hide_rate());
    moves.push_back(std::log((new_rates.back() + kTiny) / (old_rates.back() + kTiny)));
    if (moves.back() != 0)
      movers.emplace_back(-std::abs(moves.back()), moves.size() - 1, &was.ad_id());
  }
  std::ranges::sort(movers);
  movers.resize(std::min(movers.size(), kShown));
  Section section = {
      movers.empty() ? "No ad's hide rate changes" : "Ads whose hide rates change most",
      "",
      {{"ad", "hide rate", "change"}}};
  for (const auto& [size, i, ad_id] : movers) {
    section.table.rows.push_back({*ad_id,
                                  Change(Percent(old_rates[i], 4), Percent(new_rates[i], 4)),
                                  SignedPercent(new_rates[i] / old_rates[i] - 1)});
  }
  section.note = fmt::format(
      "{} The network's mean: {}.",
      CountChange("Ads", before.ads_size(), after.ads_size(), std::ssize(moves)),
      Change(Percent(before.default_hide_rate(), 4), Percent(after.default_hide_rate(), 4)));
  if (2 * std::ssize(moves) < before.ads_size()) {
    diff.alarms.push_back(fmt::format("{} of {} ads are gone",
                                      WithCommas(before.ads_size() - std::ssize(moves)),
                                      WithCommas(before.ads_size())));
  }
  if (!movers.empty()) {
    const auto change = [&](double share) {
      return SignedPercent(std::expm1(Quantile(moves, share)));
    };
    section.note += fmt::format("\nNine in ten rates change by {} to {}, and the median one by {}.",
                                change(0.05), change(0.95), change(0.5));
    if (std::abs(Quantile(moves, 0.5)) > std::log(3))
      diff.alarms.push_back("the median hide rate changes by " + change(0.5));
    // The order says something only where the old rates really differ.
    if (moves.size() >= 100 && Quantile(old_rates, 0.9) > 1.5 * Quantile(old_rates, 0.1) &&
        !(RankCorrelation(old_rates, new_rates) > 0.1)) {
      diff.alarms.emplace_back(
          "the order of the ads by hide rate has nothing in common with the old one");
    }
  }
  diff.sections.push_back(std::move(section));
}

}  // namespace

ModelDiff DiffModels(const v1::Model& old_model, const v1::Model& new_model) {
  ModelDiff diff;
  diff.sections.push_back({"", "Model " + Change(old_model.version(), new_model.version())});
  DiffApps(old_model, new_model, diff);
  DiffAds(old_model, new_model, diff);
  return diff;
}

}  // namespace adrank
