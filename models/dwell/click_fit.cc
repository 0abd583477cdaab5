#include "models/dwell/click_fit.h"

#include <tbb/parallel_for.h>

#include <atomic>

#include "core/base/hash.h"
#include "core/base/text.h"
#include "models/dwell/accidents.h"
#include "models/dwell/bump_terms.h"
#include "models/dwell/click_rates.h"
#include "models/dwell/conversion.h"
#include "models/dwell/vote_terms.h"

namespace adrank {
namespace {

// Gives the model and the result their apps, with what needs no fit.
void ListApps(ClickTerms& terms) {
  for (const AppClicks& clicks : terms.logged) {
    v1::App& app = *terms.model.add_apps();
    app.set_app_id(clicks.app_id);
    app.set_discount_factor(1);
    v1::ClickStatistics& seen = *app.mutable_statistics();
    seen.set_clicks(clicks.Sum(&SegmentClicks::clicks));
    seen.set_measured_clicks(clicks.Sum(&SegmentClicks::measured));
    seen.set_unmeasured_share(static_cast<double>(seen.clicks() - seen.measured_clicks()) /
                              static_cast<double>(seen.clicks()));
    terms.result.add_apps()->set_trust(1);
    terms.result.set_clicks(terms.result.clicks() + seen.clicks());
  }
  for (const v1::App& app : terms.previous.apps()) {
    if (!std::ranges::binary_search(terms.logged, app.app_id(), {}, &AppClicks::app_id))
      *terms.model.add_apps() = app;
  }
  terms.result.set_carried_apps(terms.model.apps_size() - terms.logged_count());
}

// The entry of each logged app in `history`, which is made if there is none.
std::vector<AppHistory*> HistoriesOf(const ClickTerms& terms, v1::ClickHistory& history) {
  StringMap<AppHistory*> known;
  for (AppHistory& app : *history.mutable_apps()) known[app.app_id()] = &app;
  StringMap<double> inherited;
  for (const v1::App& app : terms.previous.apps()) {
    if (known.contains(app.app_id())) continue;
    const v1::ClickStatistics& seen = app.statistics();
    inherited[app.app_id()] = std::min(
        kClicksAlwaysKept, std::max<double>(seen.measured_clicks(), seen.effective_clicks()));
  }
  std::vector<AppHistory*> histories;
  for (const AppClicks& clicks : terms.logged) {
    AppHistory*& entry = known[clicks.app_id];
    if (entry == nullptr) {
      entry = history.add_apps();
      entry->set_app_id(clicks.app_id);
      entry->set_inherited_clicks(inherited[clicks.app_id]);
    }
    histories.push_back(entry);
  }
  std::sort(history.mutable_apps()->pointer_begin(), history.mutable_apps()->pointer_end(),
            [](const AppHistory* a, const AppHistory* b) { return a->app_id() < b->app_id(); });
  return histories;
}

void RememberLog(ClickTerms& terms, std::span<AppHistory* const> histories, bool had_history) {
  const Day last_day = LastDayOf(terms.logged);
  std::atomic<int64_t> repeated = 0;
  tbb::parallel_for(0, terms.logged_count(), [&](int i) {
    repeated += Remember(terms.logged[i], last_day, terms.options.half_life_days, *histories[i]);
  });
  // The vote reads the whole log, whatever the history keeps of it.
  if (terms.options.estimator == v1::ClickFitResult::VOTES) return;
  terms.result.set_already_counted_clicks(repeated);
  if (repeated == terms.result.clicks()) {
    Warn(terms.warnings, v1::Warning::CLICKS_ALREADY_COUNTED, "", static_cast<double>(repeated));
  } else if (had_history && last_day == kNoDay) {
    Warn(terms.warnings, v1::Warning::CLICKS_WITHOUT_DATES);
  }
}

// Bills the log under the new terms.
void CountVerdicts(ClickTerms& terms) {
  v1::ClickFitResult& result = terms.result;
  result.set_spend_is_money(std::ranges::all_of(terms.logged, [](const AppClicks& app) {
    return app.Sum(&SegmentClicks::priced) == app.Sum(&SegmentClicks::clicks);
  }));
  double spend = 0;
  double waived = 0;
  double discounted = 0;
  for (int i = 0; i < terms.logged_count(); ++i) {
    v1::App& app = *terms.model.mutable_apps(i);
    const Flagged flagged = CountFlagged(terms.logged[i], app);
    app.mutable_statistics()->set_accidental_clicks(flagged.verdicts);
    result.set_accidental_clicks(result.accidental_clicks() + flagged.verdicts);
    double spend_micros = 0;
    for (const auto& [name, segment] : terms.logged[i].segments)
      spend_micros += segment.spend_micros;
    v1::ClickFitResult::AppFit& fit = *result.mutable_apps(i);
    *fit.mutable_terms() = app;
    fit.set_spend(result.spend_is_money() ? spend_micros
                                          : static_cast<double>(app.statistics().clicks()));
    fit.set_flagged_spend(result.spend_is_money() ? flagged.spend_micros
                                                  : static_cast<double>(flagged.verdicts));
    spend += fit.spend();
    waived += fit.flagged_spend();
    discounted += fit.flagged_spend() * (1 - app.discount_factor());
  }
  if (spend <= 0) return;
  result.set_waiver_share(waived / spend);
  result.set_discount_share(discounted / spend);
}

// About the apps that are large enough to matter, and have not been named already.
void WarnOfOddApps(ClickTerms& terms) {
  constexpr int64_t kLeastClicks = 1000;
  if (terms.model.pivot_app_id().empty()) Warn(terms.warnings, v1::Warning::NO_PIVOT);
  for (int i = 0; i < terms.logged_count(); ++i) {
    const v1::App& app = terms.model.apps(i);
    if (app.statistics().clicks() < kLeastClicks) continue;
    const DwellTally tally = terms.logged[i].Tally({});
    // The vote counts zeros as instant clicks. The default estimator has its own warning for them.
    const bool voted = terms.options.estimator == v1::ClickFitResult::VOTES;
    const double instant = tally.Between(voted ? 0 : 1, kHumanFromMs);
    if (instant > tally.measured() / 2) {
      Warn(terms.warnings, v1::Warning::MOSTLY_INSTANT, app.app_id(), instant / tally.measured());
    } else if (app.statistics().unmeasured_share() > 0.5 &&
               app.cannot_tell() == v1::CANNOT_TELL_CAUSE_UNSPECIFIED) {
      Warn(terms.warnings, v1::Warning::MOSTLY_UNMEASURED, app.app_id(),
           app.statistics().unmeasured_share());
    }
  }
}

}  // namespace

absl::StatusOr<v1::ClickFitResult> FitClicks(const ClickCounts& counts,
                                             const ClickFitOptions& options,
                                             const v1::Model& previous, v1::ClickHistory& history,
                                             v1::Model& model, Warnings& warnings) {
  v1::ClickFitResult result;
  result.set_estimator(options.estimator);
  ClickTerms terms = {counts.apps, options, previous, model, result, warnings};
  ListApps(terms);
  for (const std::string& app_id : options.trusted_apps) {
    if (std::ranges::count(model.apps(), app_id, &v1::App::app_id) == 0)
      return Invalid("--trust {} is not an app of the log or of the previous model",
                     Quoted(app_id));
  }
  const bool had_history = !history.apps().empty();
  const std::vector<AppHistory*> histories = HistoriesOf(terms, history);
  RememberLog(terms, histories, had_history);
  if (options.estimator == v1::ClickFitResult::VOTES) {
    ADRANK_RETURN_IF_ERROR(SetTermsByVotes(terms));
  } else {
    ADRANK_RETURN_IF_ERROR(SetTermsByBump(terms, history, histories));
  }
  CountVerdicts(terms);
  WarnOfOddApps(terms);
  result.set_pivot_app_id(model.pivot_app_id());
  if (auto conversions = CheckConversions(counts.apps))
    *result.mutable_conversions() = *std::move(conversions);
  return result;
}

}  // namespace adrank
