// The metrics of the model and of the other files that the server follows.
#include "core/base/text.h"
#include "server/reload/refresher.h"
#include "server/telemetry/metrics_page.h"

namespace adrank {

void AddFiles(Page& page, const Refresher& refresher) {
  const Refresher::State state = refresher.state();
  const LoadedModel& model = *state.model;
  page.Family("adrank_model_info", "The versions being served; always 1.")
      .Add(1, {{"version", model.index->version},
               {"policy_version", state.policies->version()},
               {"trial_version", state.trial_model ? state.trial_model->index->version : ""}});
  page.Family("adrank_model_age_seconds",
              "Time since the end (UTC) of the last day in the model's logs, if they had dates.");
  if (const auto day = ParseIsoDate(model.newest_data_date)) {
    page.Add(std::max(0.0, static_cast<double>(std::time(nullptr)) -
                               86400.0 * static_cast<double>(day->time_since_epoch().count() + 1)));
  }
  page.Family("adrank_model_loaded_timestamp_seconds", "When this process took up the model.")
      .Add(UnixSeconds(state.model_loaded_at));
  page.Family("adrank_model_apps", "Apps in the model.")
      .Add(static_cast<double>(model.index->apps.size()));
  page.Family("adrank_model_ads", "Ads in the model.")
      .Add(static_cast<double>(model.index->hide_rates.size()));
  page.Family("adrank_model_rolled_back", "1 while a rollback is in force.")
      .Add(state.rolled_back ? 1 : 0);
  page.Family("adrank_model_from_archive",
              "1 while an earlier model stands in for a file that could not be used at the start.")
      .Add(state.from_archive ? 1 : 0);
  page.Family("adrank_state_saved", "0 while the state folder lacks what a restart needs.")
      .Add(refresher.state_saved() ? 1 : 0);
  page.Family("adrank_policy_unknown_apps", "Apps that the policy names and the model lacks.")
      .Add(static_cast<double>(state.unknown_policy_apps.size()));
  page.Family("adrank_model_cannot_tell_apps", "Apps whose dwell the fit did not believe.");
  for (int number = 1; number < v1::CannotTellCause_ARRAYSIZE; ++number) {
    const auto cause = static_cast<v1::CannotTellCause>(number);
    const int* apps = FindOrNull(model.apps_by_cannot_tell, cause);
    page.Add(apps != nullptr ? *apps : 0, {{"cause", v1::CannotTellCause_Name(cause)}});
  }
  page.Family("adrank_fitted_accidental_ratio",
              "Accidental over measured clicks in the fitted log.");
  for (const auto& app : model.fitted_shares) page.Add(app.accidental, {{"app_id", app.app_id}});
  page.Family("adrank_fitted_unmeasured_ratio", "Unmeasured over all clicks in the fitted log.");
  for (const auto& app : model.fitted_shares) page.Add(app.unmeasured, {{"app_id", app.app_id}});

  const std::vector<SourceStatus> sources = refresher.SourceStatuses();
  page.Family("adrank_reloads_total", "Loads of a file, the first included.");
  for (const SourceStatus& source : sources) {
    page.Add(static_cast<double>(source.loads), {{"file", source.name}, {"result", "success"}});
    page.Add(static_cast<double>(source.failures), {{"file", source.name}, {"result", "failure"}});
  }
  page.Family("adrank_file_usable", "0 while a file is refused and its predecessor is in use.");
  for (const SourceStatus& source : sources) {
    page.Add(source.error.empty() ? 1 : 0, {{"file", source.name}});
  }
  page.Family("adrank_last_poll_timestamp_seconds", "When a look at a file last came to an end.");
  for (const SourceStatus& source : sources) {
    page.Add(UnixSeconds(source.polled_at), {{"file", source.name}});
  }
  page.Family("adrank_poll_interval_seconds", "The time between looks at a file.")
      .Add(refresher.poll_seconds());
}

}  // namespace adrank
