// What the estimates are worth in auctions, and whether a tuned policy keeps its promise.
#include <cmath>

#include "bench/hide_study.h"
#include "models/replay/replay.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

constexpr std::array kCuts = {0.1, 0.2};
// The band of HIDE_PRICED. It is wide enough that the price decides.
constexpr std::array kTau = {0.3};

// The losses of one method at one cut, over seeds.
struct Losses {
  void Add(const Setting& setting) {
    ecpi.push_back(setting.ecpi_loss().value());
    paid.push_back(setting.paid_loss().value());
  }
  std::string Text() const {
    return fmt::format("{:.2f}% / {:.2f}%", 100 * Mean(ecpi), 100 * Mean(paid));
  }

  std::vector<double> ecpi;
  std::vector<double> paid;
};

// The paper's method is BOUNDED_LOSS, with the narrowest band that reaches the cut.
Setting TuneBand(const Replayer& replayer, const RateEstimate& estimate, double cut) {
  constexpr double kTolerance = 0.001;
  double low = 0;
  double high = 1;
  while (high - low > kTolerance) {
    const double tau = (low + high) / 2;
    (replayer.Run(estimate, v1::BOUNDED_LOSS, tau, 0).hides_prevented().value() < cut ? low
                                                                                      : high) = tau;
  }
  return replayer.Run(estimate, v1::BOUNDED_LOSS, high, 0);
}

enum Method : uint8_t { kPaper, kPerAd, kContext, kTrue, kMethods };
using LossTable = std::array<std::array<Losses, kMethods>, kCuts.size()>;

absl::Status AddContextSeed(const SimulateOptions& world, LossTable& table) {
  const SimulatedLogs logs;
  ADRANK_RETURN_IF_ERROR(logs.Write(world));
  ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback(logs.Input(), {}));
  ADRANK_ASSIGN_OR_RETURN(const AuctionLog log, logs.Auctions());
  ADRANK_ASSIGN_OR_RETURN(const Judge truth,
                          Judge::FromTruth(logs.Path("truth_auctions.csv"), {}, log, {}));
  const Replayer replayer(log, truth, v1::CRITICAL_PRICE);
  FittedEstimates fitted(feedback);
  constexpr std::array kNames = {NameOf(HideModel::kTwoStage), kPerAdEstimate,
                                 NameOf(HideModel::kJoint)};
  for (size_t method = 0; method < kMethods; ++method) {
    RateEstimate estimate = {"", truth.rates};
    if (method != kTrue)
      ADRANK_RETURN_IF_ERROR(fitted.Rate(kNames[method], log, {}, estimate.served));
    for (size_t i = 0; i < kCuts.size(); ++i) {
      Goal goal;
      goal.set_hide_cut(kCuts[i]);
      ADRANK_ASSIGN_OR_RETURN(const Setting setting, method == kPaper
                                                         ? TuneBand(replayer, estimate, kCuts[i])
                                                         : Tune(replayer, estimate, kTau, goal));
      table[i][method].Add(setting);
    }
  }
  return absl::OkStatus();
}

struct Promises {
  int within_limit = 0;
  int within_interval = 0;
  std::vector<double> losses;
  std::vector<double> cuts;
  std::vector<double> margins;
};

// Tunes on half of the auctions as a user would, fits as `fit` would, and serves the other half.
absl::Status AddPromiseSeed(const SimulateOptions& world, double max_loss, double hide_cut,
                            Promises& promises) {
  const SimulatedLogs logs;
  ADRANK_RETURN_IF_ERROR(logs.Write(world));
  logs.Split("auctions.csv",
             [](const std::string& id) { return id.back() % 2 == 0 ? "logged.csv" : "fresh.csv"; });
  ADRANK_ASSIGN_OR_RETURN(const AuctionLog fresh, logs.Auctions("fresh.csv"));
  ADRANK_ASSIGN_OR_RETURN(const Judge truth,
                          Judge::FromTruth(logs.Path("truth_auctions.csv"), {}, fresh, {}));
  ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback(logs.Input(), {}));
  RateEstimate model;
  ADRANK_RETURN_IF_ERROR(
      FittedEstimates(feedback).Rate(NameOf(HideModel::kJoint), fresh, {}, model.served));
  const Replayer server(fresh, truth, v1::CRITICAL_PRICE);

  for (const bool limits_loss : {true, false}) {
    Goal goal;
    limits_loss ? goal.set_max_loss(max_loss) : goal.set_hide_cut(hide_cut);
    ADRANK_ASSIGN_OR_RETURN(const v1::ReplayResult replay,
                            RunReplay({.auction_paths = {logs.Path("logged.csv")},
                                       .feedback = logs.Input(),
                                       .estimates = {std::string(NameOf(HideModel::kJoint))},
                                       .taus = {0.1, 0.3},
                                       .hide_prices_micros = {0},
                                       .goal = goal}));
    const Setting& tuned = replay.tuned();
    const Setting served = server.Run(model, tuned.rule(), tuned.tau(), tuned.hide_price_micros());
    if (limits_loss) {
      promises.losses.push_back(std::max(served.ecpi_loss().value(), served.paid_loss().value()));
      promises.within_limit += promises.losses.back() <= max_loss ? 1 : 0;
    } else {
      const v1::Figure& stated = tuned.hides_prevented();
      const double cut = promises.cuts.emplace_back(served.hides_prevented().value());
      promises.within_interval += cut >= stated.lower() && cut <= stated.upper() ? 1 : 0;
      promises.margins.push_back(stated.upper() - stated.value());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status StudyContext(int seeds) {
  fmt::print(
      "| Spread of users | Of apps | Hides an ad | Cut | The paper's method | One rate for each ad "
      "| "
      "In context | True rates | Context / one rate | Context / true "
      "|\n|---|---|---|---|---|---|---|---|---|---|\n");
  for (const HideWorldOptions& world : {HideWorldOptions{},
                                        {.user_spread = 1},
                                        {.user_spread = 1.5},
                                        {.user_spread = 1, .app_spread = 0.7},
                                        {.user_spread = 0},
                                        {.hides_per_ad = 0.5, .user_spread = 1}}) {
    LossTable table;
    for (int seed = 1; seed <= seeds; ++seed)
      ADRANK_RETURN_IF_ERROR(
          AddContextSeed({.seed = static_cast<uint64_t>(seed), .hides = world}, table));
    for (size_t i = 0; i < kCuts.size(); ++i) {
      const auto& row = table[i];
      const auto ratio = [&](Method other) {
        return fmt::format("{:.2f} / {:.2f}", Mean(row[kContext].ecpi) / Mean(row[other].ecpi),
                           Mean(row[kContext].paid) / Mean(row[other].paid));
      };
      fmt::print("| {} | {} | {} | {:.0f}% | {} | {} | {} | {} | {} | {} |\n", world.user_spread,
                 world.app_spread, world.hides_per_ad, 100 * kCuts[i], row[kPaper].Text(),
                 row[kPerAd].Text(), row[kContext].Text(), row[kTrue].Text(), ratio(kPerAd),
                 ratio(kTrue));
    }
  }
  return absl::OkStatus();
}

absl::Status StudyPromises(int seeds) {
  constexpr double kMaxLoss = 0.01;
  constexpr double kHideCut = 0.1;
  fmt::print(
      "| Hides an ad | `--max-loss 1%`: within the limit | Mean loss | `--hide-cut 10%`: within "
      "the interval | "
      "Mean cut | Mean interval |\n|---|---|---|---|---|---|\n");
  for (const HideWorldOptions& world :
       {HideWorldOptions{.ads = 400, .hides_per_ad = 1.5}, {.ads = 200}}) {
    Promises promises;
    for (int seed = 1; seed <= seeds; ++seed) {
      ADRANK_RETURN_IF_ERROR(AddPromiseSeed({.seed = static_cast<uint64_t>(seed),
                                             .auctions = 30'000,
                                             .candidates = 10,
                                             .hides = world},
                                            kMaxLoss, kHideCut, promises));
    }
    fmt::print("| {} | {} of {} | {:.2f}% | {} of {} | {:.1f}% | ±{:.1f} |\n", world.hides_per_ad,
               promises.within_limit, seeds, 100 * Mean(promises.losses), promises.within_interval,
               seeds, 100 * Mean(promises.cuts), 100 * Mean(promises.margins));
  }
  return absl::OkStatus();
}

}  // namespace adrank
