// The default estimator beside the paper's vote, on simulated clicks with a known truth and, given
// a real log, from one night to the next. It prints the tables of docs/accidental-clicks.md.
#include <fmt/format.h>

#include <map>

#include "bench/simulated_clicks.h"
#include "cli/flags/command.h"
#include "core/base/text.h"
#include "models/dwell/click_log.h"

namespace adrank {
namespace {

constexpr double kCloseEnough = 0.02;
constexpr int kLargeApp = 60'000;

ClickFitOptions Votes() { return {.estimator = v1::ClickFitResult::VOTES}; }

void PrintHeading(std::string_view title, const std::vector<std::string>& columns) {
  fmt::print("\n{}\n\n| {} |\n|", title, fmt::join(columns, " | "));
  for (size_t i = 0; i < columns.size(); ++i) fmt::print("---|");
  fmt::print("\n");
}

void PrintRow(const std::vector<std::string>& cells) {
  fmt::print("| {} |\n", fmt::join(cells, " | "));
  std::fflush(stdout);
}

struct Range {
  void Add(double value) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  double width() const { return highest - lowest; }
  std::string Text(int decimals = 3) const {
    return fmt::format("{:.{}f} to {:.{}f}", lowest, decimals, highest, decimals);
  }

  double lowest = INFINITY;
  double highest = -INFINITY;
};

// How one estimator did on one app, over the seeds.
struct Score {
  void Add(const SimulatedClicks& world, const std::string& app_id, double truth) {
    const v1::App& app = world.App(app_id);
    factor.Add(app.discount_factor());
    flagged.Add(100 * (1 - app.statistics().nacr()));
    close += std::abs(app.discount_factor() - truth) <= kCloseEnough ? 1 : 0;
    const v1::Interval& interval = app.discount_factor_interval();
    covered += interval.lower() <= truth && truth <= interval.upper() ? 1 : 0;
    pivots += world.model.pivot_app_id() == app_id ? 1 : 0;
    if (app.cannot_tell() != v1::CANNOT_TELL_CAUSE_UNSPECIFIED)
      ++causes[v1::CannotTellCause_Name(app.cannot_tell())];
  }

  Range factor;
  Range flagged;  // In percent.
  int close = 0;
  int covered = 0;
  int pivots = 0;
  std::map<std::string, int> causes;
};

struct Case {
  std::string name;
  PlantedApp app;
  int clicks = kLargeApp;
  PlantedApp other = {"other", 1800, 0.04};
  int other_clicks = kLargeApp;
  SimulatedClicks::World world = {};
};

struct Scores {
  double truth = 0;  // The mean over the seeds.
  Score bump;
  Score votes;
};

Scores Run(Case trial, int seeds) {
  trial.world.ad_detail = AdDetail::kBins;
  Scores scores;
  for (int seed = 1; seed <= seeds; ++seed) {
    SimulatedClicks world(seed, trial.world);
    world.Add(trial.app, trial.clicks).Add(trial.other, trial.other_clicks);
    const double truth = std::min(1.0, world.TrueNacr(trial.app) / world.TrueNacr(trial.other));
    scores.truth += truth / seeds;
    scores.bump.Add(world.Fit(), trial.app.app_id, truth);
    scores.votes.Add(world.Fit(Votes()), trial.app.app_id, truth);
  }
  return scores;
}

PlantedApp Messy(std::string_view app_id) {
  const std::vector<PlantedApp> apps = MessyApps();
  return *std::ranges::find(apps, app_id, &PlantedApp::app_id);
}

void PrintFactors(int seeds) {
  PrintHeading(fmt::format("Factors, over {} seeds", seeds),
               {"Planted", "True factor", "Factor", "Within 0.02", "Interval covers", "The vote",
                "Within 0.02"});
  const PlantedApp plain = {"plain", 1800, 0.2};
  const std::vector<Case> cases = {
      {"20% accidents", plain},
      {"The same, with 10,000 clicks in each app", plain, 10'000, {"other", 1800, 0.04}, 10'000},
      {"20% accidents, and 1% bots near 100 ms", Messy("bots")},
      {"40% accidents, beside a clean app", Messy("dirty"), kLargeApp, {"other", 0, 0}},
      {"35% accidents, beside a better app of 9,000 clicks",
       {"plain", 1800, 0.35},
       kLargeApp,
       {"other", 1800, 0.04},
       9000},
      {.name = "40% accidents with σ = 0.7, on small ads",
       .app = Messy("wide"),
       .world = {.ads = 3000}},
      {"40% accidents, and 3.5 s added to all dwell", Messy("overhead")},
      {"20% accidents, and 15% of dwell missing and exported as 0", Messy("missing-as-zero")},
      {"20% accidents, in whole seconds",
       {.app_id = "plain", .accidental_share = 0.2, .step_ms = 1000}},
      {.name = "30% accidents with σ = 0.5, and short visits of 6 s",
       .app = {.app_id = "plain", .accidental_share = 0.3, .accident_sigma = 0.5},
       .other = {"other", 1200, 0.1},
       .world = {.short_median_seconds = 6}},
      {"20% accidents in 2,000 clicks", plain, 2000},
      {"20% accidents in 400 clicks", plain, 400}};
  for (const Case& trial : cases) {
    const auto [truth, bump, votes] = Run(trial, seeds);
    PrintRow({trial.name, fmt::format("{:.3f}", truth), bump.factor.Text(),
              std::to_string(bump.close), std::to_string(bump.covered), votes.factor.Text(),
              std::to_string(votes.close)});
  }
}

void PrintCleanApps(int seeds) {
  PrintHeading(fmt::format("Apps without accidents, over {} seeds", seeds),
               {"Visits", "Flagged, %", "The vote, %"});
  std::vector<Case> cases;
  for (const double shape : {0.6, 0.8, 1.0, 1.2})
    cases.push_back({fmt::format("Weibull with shape {}", shape),
                     {.app_id = "clean", .accidental_share = 0, .weibull_shape = shape}});
  for (const double seconds : {5, 8, 12})
    cases.push_back({.name = fmt::format("Log-normal, with short visits of {} s", seconds),
                     .app = {"clean", 0, 0},
                     .world = {.short_median_seconds = seconds}});
  cases.push_back({"Log-normal, with 3.5 s added",
                   {.app_id = "clean", .accidental_share = 0, .overhead_ms = 3500}});
  cases.push_back(
      {"Weibull with shape 0.8, with 1 s added",
       {.app_id = "clean", .accidental_share = 0, .weibull_shape = 0.8, .overhead_ms = 1000}});
  for (Case& trial : cases) {
    trial.other_clicks = 10'000;
    const Scores scores = Run(trial, seeds);
    PrintRow({trial.name, scores.bump.flagged.Text(1), scores.votes.flagged.Text(1)});
  }
}

void PrintCannotTell(int seeds) {
  PrintHeading(
      fmt::format("Apps that cannot be measured, in a first fit, over {} seeds", seeds),
      {"Planted", "Cannot tell", "It is the pivot", "The vote's factor", "It is the vote's pivot"});
  const std::vector<Case> cases = {{"97% zeros in 999 clicks", Messy("zeros"), 999},
                                   {"97% zeros in 1,000 clicks", Messy("zeros"), 1000},
                                   {"40% accidents, in heartbeats of 5 s", Messy("heartbeat-5s")},
                                   {"The same, of 10 s", Messy("heartbeat-10s")},
                                   {"40% accidents, and 95% of dwells under 3 s withheld",
                                    Messy("withholding"),
                                    kLargeApp,
                                    {"other", 1800, 0.1}}};
  for (const Case& trial : cases) {
    const Scores scores = Run(trial, seeds);
    std::vector<std::string> causes;
    causes.reserve(scores.bump.causes.size());
    for (const auto& [cause, count] : scores.bump.causes)
      causes.push_back(fmt::format("{} `{}`", count, cause));
    PrintRow({trial.name, causes.empty() ? "0" : fmt::format("{}", fmt::join(causes, ", ")),
              std::to_string(scores.bump.pivots), scores.votes.factor.Text(),
              std::to_string(scores.votes.pivots)});
  }
}

void PrintThresholds(int seeds) {
  constexpr int kClicks = 130'000;
  PrintHeading(fmt::format("Thresholds in seconds, planted at 1.80, over {} seeds", seeds),
               {"Accidents", "Dwell step", "Threshold", "Interval covers", "The vote"});
  for (const double share : {0.04, 0.15, 0.35}) {
    for (const int32_t step_ms : {1, 1000}) {
      Range bump;
      Range votes;
      int covered = 0;
      for (int seed = 1; seed <= seeds; ++seed) {
        SimulatedClicks world(seed, {.ads = 200, .ad_detail = AdDetail::kBins});
        const v1::App app =
            world.Add({.app_id = "a", .accidental_share = share, .step_ms = step_ms}, kClicks)
                .Fit()
                .App("a");
        bump.Add(app.threshold_ms() / 1000.0);
        covered += app.threshold_interval_ms().lower() <= 1800 &&
                           app.threshold_interval_ms().upper() >= 1800
                       ? 1
                       : 0;
        votes.Add(world.Fit(Votes()).App("a").threshold_ms() / 1000.0);
      }
      PrintRow({fmt::format("{:.0f}%", 100 * share), step_ms == 1 ? "1 ms" : "1 s", bump.Text(2),
                std::to_string(covered), votes.Text(2)});
    }
  }
}

// What thirty nightly refits do with one estimator, at their worst over the seeds.
struct Nights {
  static constexpr int kDays = 30;
  static constexpr int kChangeDay = 24;  // So that a week follows it.
  static constexpr int kClicks = 10'000;

  void Run(int seed, const ClickFitOptions& options) {
    const PlantedApp pivot = {"pivot", 1800, 0.04};
    const std::vector<PlantedApp> steady = {
        {"plain", 1800, 0.2},
        Messy("bots"),
        {.app_id = "wide", .accidental_share = 0.3, .accident_sigma = 0.58}};
    const PlantedApp calm = {"jump", 1800, 0.1};
    const PlantedApp jumped = {"jump", 1800, 0.3};
    PlantedApp withholding = Messy("withholding");
    SimulatedClicks world(seed, {.ad_detail = options.ad_detail()});
    SimulatedClicks whole(seed, {.ad_detail = options.ad_detail()});
    world.watcher = [&](const ClickRow& row) {
      if (row.app_id == "pivot" || row.app_id == "plain") whole.Add(row);
    };
    std::vector<Range> factors(steady.size());
    double before_jump = 0;
    double before_withholding = 0;
    for (int day = 1; day <= kDays; ++day) {
      for (const PlantedApp& app : steady) world.Add(app, kClicks, day);
      withholding.withheld_share = day < kChangeDay ? 0 : 0.5;
      world.Add(pivot, kClicks, day)
          .Add(day < kChangeDay ? calm : jumped, kClicks, day)
          .Add(withholding, kClicks, day)
          .Refit(options);
      for (size_t i = 0; i < steady.size(); ++i) factors[i].Add(world.Factor(steady[i].app_id));
      if (day < kChangeDay) {
        before_jump = world.Factor("jump");
        before_withholding = world.Factor("withholding");
      }
    }
    for (size_t i = 0; i < steady.size(); ++i) moves[i].Add(factors[i].width());
    followed.Add(100 * (before_jump - world.Factor("jump")) /
                 (before_jump - world.TrueNacr(jumped) / world.TrueNacr(pivot)));
    gained.Add(world.Factor("withholding") - before_withholding);
    const double last = world.Factor("plain");
    apart.Add(std::abs(last - whole.Fit(options).Factor("plain")));
    quiet.Add(std::abs(world.Add(pivot, kClicks, kDays + 1)
                           .Add(steady[0], 30, kDays + 1)
                           .Refit(options)
                           .Factor("plain") -
                       last));
  }

  std::array<Range, 3> moves;
  Range followed;
  Range gained;
  Range apart;
  Range quiet;
};

void PrintNights(int seeds) {
  Nights bump;
  Nights votes;
  for (int seed = 1; seed <= seeds; ++seed) {
    bump.Run(seed, {});
    votes.Run(seed, Votes());
  }
  PrintHeading(
      fmt::format("Thirty nightly refits of apps with 10,000 clicks a day, over {} seeds", seeds),
      {"Figure", "Default", "The vote"});
  const std::array<std::string, 3> apps = {"20% accidents", "20% accidents and 1% bots",
                                           "30% accidents with σ = 0.58"};
  for (size_t i = 0; i < apps.size(); ++i)
    PrintRow(
        {"Highest less lowest factor: " + apps[i], bump.moves[i].Text(), votes.moves[i].Text()});
  PrintRow({"Gap to one fit of the thirty days", bump.apart.Text(), votes.apart.Text()});
  PrintRow({"Move after a day of 30 clicks", bump.quiet.Text(), votes.quiet.Text()});
  PrintRow({"Part of a jump from 10% to 30% accidents that is followed in a week, %",
            bump.followed.Text(0), votes.followed.Text(0)});
  PrintRow({"Gain from withholding half of the dwells under 3 s for a week", bump.gained.Text(),
            votes.gained.Text()});
}

// Each night's fit reads the last seven days, and carries on from the night before.
absl::Status PrintRealLog(const std::string& path) {
  constexpr int kWindowDays = 7;
  constexpr int kNights = 8;
  constexpr int64_t kLargeInAWeek = 3000;
  const std::vector<std::string> paths = {path};
  ADRANK_ASSIGN_OR_RETURN(const ClickLog all, ReadClickLog(paths, {}));
  const std::optional<std::chrono::sys_days> newest = all.counts.Newest();
  if (!newest) return Invalid("{} has no dates", path);
  std::map<std::string, std::array<Range, 3>>
      apps;  // The factor, the threshold and the vote's factor.
  for (const ClickFitOptions& options : {ClickFitOptions(), Votes()}) {
    v1::Model model;
    v1::ClickHistory history;
    for (int night = kNights - 1; night >= 0; --night) {
      LogOptions window;
      window.until = *newest - std::chrono::days(night);
      window.since = *window.until - std::chrono::days(kWindowDays - 1);
      ADRANK_ASSIGN_OR_RETURN(const ClickLog log, ReadClickLog(paths, window, options.ad_detail()));
      const v1::Model previous = std::exchange(model, {});
      Warnings warnings;
      ADRANK_RETURN_IF_ERROR(
          FitClicks(log.counts, options, previous, history, model, warnings).status());
      for (const v1::App& app : model.apps()) {
        if (app.statistics().clicks() < kLargeInAWeek) continue;
        const bool voted = options.estimator == v1::ClickFitResult::VOTES;
        apps[app.app_id()][voted ? 2 : 0].Add(app.discount_factor());
        if (!voted) apps[app.app_id()][1].Add(app.threshold_ms() / 1000.0);
      }
    }
  }
  PrintHeading("The real log: eight nightly refits, each of the last seven days",
               {"App", "Threshold, s", "Factor", "The vote's factor"});
  for (const auto& [app_id, ranges] : apps)
    PrintRow({Printable(app_id), ranges[1].Text(2), ranges[0].Text(), ranges[2].Text()});
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  using namespace adrank;
  const std::vector<std::pair<std::string, void (*)(int)>> tables = {
      {"factors", PrintFactors},
      {"clean", PrintCleanApps},
      {"cannot-tell", PrintCannotTell},
      {"thresholds", PrintThresholds},
      {"nights", PrintNights}};
  std::vector<std::string> wanted;
  int seeds = 20;
  std::string real_log;
  return RunProgram(
      "dwell-accuracy", "Measures the click half's estimators.", argc, argv, [&](Command command) {
        command.Add("tables", wanted, "Which to print (default: all)")
            .Among({"factors", "clean", "cannot-tell", "thresholds", "nights", "real"});
        command.Add("--seeds", seeds, "How many worlds to simulate for each row").Range(1, 1e4);
        command.Add("--real-log", real_log, "A click log of at least 14 days, for the table `real`")
            .Shown("FILE");
        command.Run([&] {
          const auto is_wanted = [&](const std::string& name) {
            return wanted.empty() || std::ranges::count(wanted, name) > 0;
          };
          for (const auto& [name, print] : tables) {
            if (is_wanted(name)) print(seeds);
          }
          return is_wanted("real") && !real_log.empty() ? PrintRealLog(real_log) : absl::OkStatus();
        });
      });
}
