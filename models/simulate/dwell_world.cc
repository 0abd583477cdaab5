#include "models/simulate/dwell_world.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/stats/inference.h"

namespace adrank {
namespace {

// The spreads, in ln(dwell), of short visits, of long ones and of bots.
constexpr double kShortSigma = 0.7;
constexpr double kLongSigma = 0.8;
constexpr double kBotSigma = 0.3;
constexpr double kBotSeconds = 0.1;
constexpr double kWeibullSeconds = 30;

double DrawVisit(const PlantedApp& app, const PlantedPage& page, Random& random) {
  if (app.weibull_shape > 0)
    return std::log(std::weibull_distribution(app.weibull_shape, kWeibullSeconds)(random));
  return Happens(page.long_share, random) ? Normal(page.long_log_seconds, kLongSigma, random)
                                          : Normal(page.short_log_seconds, kShortSigma, random);
}

// What the app's log says of a dwell.
std::optional<int64_t> Reported(const PlantedApp& app, double dwell_ms, Random& random) {
  const bool is_short = dwell_ms < PlantedApp::kShortDwellMs;
  if (Happens(app.unmeasured_share, random) ||
      (is_short && app.withheld_share > 0 && Happens(app.withheld_share, random)))
    return app.missing_as_zero ? std::optional<int64_t>(0) : std::nullopt;
  return static_cast<int64_t>(dwell_ms + app.overhead_ms + (is_short ? app.padding_ms : 0)) /
         app.step_ms * app.step_ms;
}

}  // namespace

PlantedApp PlantedApp::OnDay(int day) const {
  PlantedApp app = *this;
  if (day < kChangeDay) return app;
  app.padding_ms += later_padding_ms;
  app.accidental_share = later_accidental_share.value_or(accidental_share);
  app.traffic *= later_traffic_share;
  return app;
}

std::vector<PlantedApp> MessyApps() {
  return {{.app_id = "bots", .accidental_share = 0.2, .bot_share = 0.01},
          {.app_id = "dirty", .accidental_share = 0.4},
          {.app_id = "small-and-good", .accidental_share = 0.02, .traffic = 0.1},
          {.app_id = "wide", .accidental_share = 0.4, .accident_sigma = 0.7},
          {.app_id = "overhead", .accidental_share = 0.4, .overhead_ms = 3500},
          {.app_id = "weibull", .threshold_ms = 0, .accidental_share = 0, .weibull_shape = 0.8},
          {.app_id = "zeros",
           .threshold_ms = 0,
           .accidental_share = 0,
           .unmeasured_share = 0.97,
           .missing_as_zero = true},
          {.app_id = "missing-as-zero",
           .accidental_share = 0.2,
           .unmeasured_share = 0.15,
           .missing_as_zero = true},
          {.app_id = "heartbeat-5s", .accidental_share = 0.4, .step_ms = 5000},
          {.app_id = "heartbeat-10s", .accidental_share = 0.4, .step_ms = 10'000},
          {.app_id = "withholding", .accidental_share = 0.4, .withheld_share = 0.95},
          {.app_id = "starts-padding", .accidental_share = 0.4, .later_padding_ms = 8000},
          {.app_id = "jumps", .accidental_share = 0.1, .later_accidental_share = 0.3},
          {.app_id = "goes-quiet", .accidental_share = 0.35, .later_traffic_share = 0.005}};
}

bool Happens(double probability, Random& random) {
  return std::generate_canonical<double, 53>(random) < probability;
}

double Normal(double mean, double deviation, Random& random) {
  return mean + deviation * std::normal_distribution()(random);
}

std::vector<PlantedApp> PlantApps(int count, Random& random) {
  std::vector<PlantedApp> apps = {
      {"mail", 1500, 0.06, 0.05, 0.8},  {"news", 1800, 0.15, 0.10, 1.0},
      {"games", 2400, 0.35, 0.20, 0.7}, {"weather", 2000, 0.22, 0.08, 0.4, 1000},
      {"reader", 0, 0, 0.05, 0.3},      {"startup", 2100, 0.20, 0.15, 0.003}};
  std::uniform_real_distribution<double> unit;
  while (std::ssize(apps) < count) {
    apps.push_back({fmt::format("app{}", apps.size() + 1), std::round(1300 + 1400 * unit(random)),
                    0.35 * unit(random), 0.3 * unit(random), 2 / static_cast<double>(apps.size()),
                    Happens(0.1, random) ? 1000 : 1});
  }
  apps.resize(count);
  return apps;
}

PlantedPage PlantedPage::Draw(Random& random, double short_median_seconds) {
  return {Normal(std::log(short_median_seconds), 0.2, random), Normal(std::log(90.0), 0.25, random),
          std::uniform_real_distribution(0.3, 0.6)(random)};
}

SimulatedClick DrawClick(const PlantedApp& app, const PlantedPage& page, bool accidental,
                         Random& random) {
  const bool bot = app.bot_share > 0 && Happens(app.bot_share, random);
  const double log_seconds =
      bot          ? Normal(std::log(kBotSeconds), kBotSigma, random)
      : accidental ? Normal(std::log(app.threshold_ms / 1000), app.accident_sigma, random)
                   : DrawVisit(app, page, random);
  const bool converted =
      !accidental && !bot && Happens(1 / (1 + std::exp(5 - 0.4 * log_seconds)), random);
  return {accidental || bot, Reported(app, 1000 * std::exp(log_seconds), random), converted};
}

double PlantedNacr(const PlantedApp& app, std::span<const PlantedPage> pages) {
  if (app.accidental_share == 0) return 1;
  const double seconds = app.threshold_ms / 1000;
  double visits_over = 0;
  for (const PlantedPage& page : pages) {
    visits_over +=
        app.weibull_shape > 0
            ? std::exp(-std::pow(seconds / kWeibullSeconds, app.weibull_shape))
            : std::lerp(NormalTail((std::log(seconds) - page.short_log_seconds) / kShortSigma),
                        NormalTail((std::log(seconds) - page.long_log_seconds) / kLongSigma),
                        page.long_share);
  }
  return (1 - app.bot_share) *
         std::lerp(visits_over / static_cast<double>(pages.size()), 0.5, app.accidental_share);
}

}  // namespace adrank
