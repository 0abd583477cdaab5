// Times one step of the fit by itself, for a comparison with the tool that is usually used for it.
#include <chrono>

#include "cli/flags/command.h"
#include "models/dwell/click_log.h"
#include "models/hide/feedback_log.h"
#include "models/stats/selection.h"

namespace adrank {
namespace {

using Clock = std::chrono::steady_clock;

void Report(Clock::time_point start, double result) {
  fmt::print("{{\"seconds\": {}, \"result\": {}}}\n",
             std::chrono::duration<double>(Clock::now() - start).count(), result);
}

absl::Status Count(const FeedbackInput& input) {
  const Clock::time_point start = Clock::now();
  ADRANK_ASSIGN_OR_RETURN(const ClickLog log, ReadClickLog(input.paths, {}, AdDetail::kBins));
  Report(start, static_cast<double>(log.rows.used));
  return absl::OkStatus();
}

// Maximum likelihood on all main effects.
absl::Status Regress(const FeedbackInput& input) {
  ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback(input, {}));
  std::vector<Term> terms;
  while (terms.size() < feedback.table.factors.size())
    terms.push_back({static_cast<int>(terms.size())});
  const Clock::time_point start = Clock::now();
  ADRANK_ASSIGN_OR_RETURN(const Regression fit, FitRegression(feedback.table, terms, {}));
  Report(start, fit.deviance);
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  using namespace adrank;
  FeedbackInput input;
  return RunProgram("fit-parts", "Times one step of the fit.", argc, argv, [&](Command command) {
    command.Add("log", input.paths, "A click log to count or, with features, a feedback log to fit")
        .Required();
    command.Add("--user-features", input.user_features, "As for adrank fit");
    command.Add("--ad-features", input.ad_features, "As for adrank fit");
    command.Run([&] { return input.user_features.empty() ? Count(input) : Regress(input); });
  });
}
