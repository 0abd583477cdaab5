#include "models/simulate/simulate.h"

#include <memory>

#include "cli/report/simulate_text.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"

namespace adrank {

void AddSimulate(Command program) {
  Command command =
      program.Subcommand("simulate", "Write simulated logs, and the truth planted in them");
  const auto options = std::make_shared<SimulateOptions>();
  const auto folder = std::make_shared<std::string>();
  HideWorldOptions& hides = options->hides;
  command.Add("--out", *folder, "The folder to write").Shown("FOLDER").Required();
  command.Add("--seed", options->seed, "The same seed gives the same files");
  command.Add("--apps", options->apps, "The number of apps").Range(1, 1e6);
  std::vector<std::string> messes = {"all"};
  for (const PlantedApp& app : MessyApps()) messes.push_back(app.app_id);
  command
      .Add("--mess", options->messes,
           "Add an app of each of these names, with that mess in its clicks")
      .Commas()
      .Among(messes);
  command.Add("--ads", hides.ads, "The number of ads").Range(1, 1e7);
  command.Add("--clicks", options->clicks, "Rows of clicks.csv").Range(0, 1e10);
  command.Add("--impressions", options->impressions, "Rows of impressions.csv").Range(0, 1e10);
  command.Add("--auctions", options->auctions, "Auctions in auctions.csv").Range(0, 1e9);
  command.Add("--candidates", options->candidates, "Candidates in each").Range(1, 10'000);
  command.Add("--hides-per-ad", hides.hides_per_ad, "The mean in feedback.csv").Range(1e-6, 1e8);
  command
      .Add("--targeting", hides.targeting,
           "How strongly ads are aimed at users who hide more, or less")
      .Range(0, 5);
  command
      .Add("--unexplained", hides.unexplained,
           "The spread, in log odds, of the ad quality that features miss")
      .Range(0, 3);
  command
      .Add("--interaction", hides.interaction,
           "The spread, in log odds, of the effects of interest x category")
      .Range(0, 3);
  command
      .Add("--user-spread", hides.user_spread, "The spread, in log odds, of how readily users hide")
      .Range(0, 3);
  command
      .Add("--app-spread", hides.app_spread,
           "The same of the apps. Above 0, feedback.csv has a row for each app")
      .Range(0, 3);
  command
      .Add("--feedback-days", options->feedback_days,
           "The days that feedback.csv is spread over; 0 is no dates")
      .Range(0, 1000);
  command.Flag("--mixed-demand", options->mixed_demand,
               "Auctions with CPM and CPA bids too, and with floors, tiers and exclusion groups");
  const auto format = std::make_shared<ResultFormat>();
  format->AddTo(command);
  command.Run([=] {
    ADRANK_ASSIGN_OR_RETURN(const v1::SimulateResult result, Simulate(*options, *folder));
    format->Print(result, [&] { return SimulateText(result); });
    return absl::OkStatus();
  });
}

}  // namespace adrank
