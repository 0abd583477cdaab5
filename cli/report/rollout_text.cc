#include "cli/report/rollout_text.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "cli/report/section.h"

namespace adrank {
namespace {

// The two cells as one. Its number is the second one's.
Cell Change(const Cell& before, const Cell& after) {
  if (before.text.empty() || before.text == after.text) return after;
  return after.text.empty() ? before : Cell(before.text + " -> " + after.text, after.number);
}

std::string CountChange(std::string_view what, int before, int after, int kept) {
  return fmt::format("{}: {} ({} new, {} gone).", what,
                     Change(Cell::Count(before), Cell::Count(after)).text, WithCommas(after - kept),
                     WithCommas(before - kept));
}

Cell Rate(double rate) { return Cell::Share(rate, 4); }

std::vector<Cell> AppRow(const v1::ModelDiff::App& app) {
  const auto change = [&](auto cell_of) {
    return Change(app.has_before() ? cell_of(app.before()) : Cell(),
                  app.has_after() ? cell_of(app.after()) : Cell());
  };
  return {app.app_id(),
          app.segment(),
          !app.has_before() ? "new"
          : app.has_after() ? ""
                            : "gone",
          Cell::Share(app.click_share()),
          change([](const v1::ClickEffect& e) { return Cell::Seconds(e.threshold_ms()); }),
          change([](const v1::ClickEffect& e) { return Cell::Decimal(e.discount_factor(), 3); })};
}

Section AppChanges(const v1::ModelDiff& diff) {
  Section section = {diff.apps().empty() ? "No app changes" : "Apps that change, largest first"};
  section.table = {{"app", "segment", "note", "of the clicks", "threshold", "factor"}, 3};
  for (const v1::ModelDiff::App& app : diff.apps()) section.table.rows.push_back(AppRow(app));
  section.note = fmt::format(
      "{} Pivot: {}. Threshold of an unknown app: {}.",
      CountChange("Apps", diff.before().app_count(), diff.after().app_count(), diff.kept_apps()),
      Change(Quoted(diff.before().pivot_app_id()), Quoted(diff.after().pivot_app_id())).text,
      Change(InSeconds(diff.unknown_app().before().threshold_ms()),
             InSeconds(diff.unknown_app().after().threshold_ms()))
          .text);
  return section;
}

Section AdChanges(const v1::ModelDiff& diff) {
  const v1::ModelSummary& before = diff.before();
  const v1::ModelSummary& after = diff.after();
  Section section = {diff.ads().empty() ? "No ad's hide rate changes"
                                        : "Ads whose hide rates change most"};
  section.table = {{"ad", "hide rate", "change"}};
  for (const v1::ModelDiff::Ad& ad : diff.ads()) {
    section.table.rows.push_back({ad.ad_id(), Change(Rate(ad.before()), Rate(ad.after())),
                                  Cell::SignedShare(ad.after() / ad.before() - 1)});
  }
  section.note = fmt::format(
      "{} An unknown ad: {}.",
      CountChange("Ads", before.ad_count(), after.ad_count(), diff.kept_ads()),
      Change(Rate(before.unknown_ad_hide_rate()), Rate(after.unknown_ad_hide_rate())).text);
  if (before.has_new_ad_hide_rate() && after.has_new_ad_hide_rate()) {
    section.note +=
        fmt::format(" The median new ad: {}.",
                    Change(Rate(before.new_ad_hide_rate()), Rate(after.new_ad_hide_rate())).text);
  }
  if (const auto& ratios = diff.rate_ratios(); diff.has_rate_ratios()) {
    section.note += fmt::format("\nNine in ten rates change by {} to {}, and the median one by {}.",
                                SignedPercent(ratios.low() - 1), SignedPercent(ratios.high() - 1),
                                SignedPercent(ratios.median() - 1));
  }
  return section;
}

}  // namespace

std::string PackText(const v1::PackResult& result) {
  return fmt::format("Wrote model {} to {}. Apps: {}. Ads: {}.\n", result.model().version(),
                     result.path(), WithCommas(result.model().app_count()),
                     WithCommas(result.model().ad_count()));
}

std::string DiffText(const v1::ModelDiff& diff, bool details) {
  const std::vector<Section> sections = {
      {"", "Model " + Change(diff.before().version(), diff.after().version()).text},
      AppChanges(diff),
      AdChanges(diff)};
  std::string text = ToText(sections, details);
  if (diff.warnings().empty()) return text;
  return text + "\n`adrank model publish` would refuse this:" + ListOfReasons(diff.warnings()) +
         "\n";
}

std::string PublishText(const v1::PublishResult& result) {
  const std::string& version = result.model_version();
  std::string diff = result.has_diff() ? DiffText(result.diff(), false) + "\n" : "";
  switch (result.outcome()) {
    case v1::PublishResult::PUBLISHED:
      return fmt::format("{}Published model {} at {}{}\n", diff, version, result.path(),
                         result.warnings().empty()
                             ? "."
                             : ", in spite of this:" + ListOfReasons(result.warnings()));
    case v1::PublishResult::UNCHANGED:
      return fmt::format("Model {} is already at {}.\n", version, result.path());
    case v1::PublishResult::ROLLED_BACK:
      return fmt::format(
          "Rolled {} back to model {}.{}\n", result.path(), version,
          result.rejected_versions().empty()
              ? ""
              : fmt::format(" Rejected: {}.", fmt::join(result.rejected_versions(), ", ")));
    case v1::PublishResult::RESTORED:
      return fmt::format(
          "{} could not be used, and holds the last published model again, which is {}. To leave "
          "that model too, roll back once more.\n",
          result.path(), version);
    default:
      return diff;
  }
}

std::string VersionsText(const v1::ModelVersions& versions) {
  TextTable table = {{"version", "state", "written (UTC)"}, 3};
  for (const v1::ModelVersions::Version& version : versions.versions()) {
    table.rows.push_back(
        {version.version(), v1::ModelVersions::State_Name(version.state()),
         fmt::format("{:%F %T}", fmt::gmtime(static_cast<time_t>(version.write_time_seconds())))});
  }
  const std::string& error = versions.live_error();
  return table.ToText() + (error.empty() ? "" : "The live file cannot be used: " + error + "\n");
}

std::string RolloutWarningText(const v1::Warning& warning) {
  const std::string subject = Printable(warning.subject());
  const std::string app = subject.empty() ? "the mean app" : "app " + subject;
  const double value = warning.value();
  const double reference = warning.reference();
  switch (warning.code()) {
    case v1::Warning::APPS_GONE:
      return fmt::format("Too many apps are gone; they had {} of the clicks.", Percent(value, 0));
    case v1::Warning::DISCOUNT_MOVES:
      return fmt::format("The discount factor of {} goes from {:.3f} to {:.3f}.", app,
                         1 - reference, 1 - value);
    case v1::Warning::ACCIDENTAL_SHARE_MOVES:
      return fmt::format("The new threshold of {} makes {} of usual clicks accidental, and not {}.",
                         app, Percent(value), Percent(reference));
    case v1::Warning::THRESHOLD_IMPLAUSIBLE:
      return fmt::format("The threshold of {} is {}, which makes most clicks accidental.", app,
                         InSeconds(value));
    case v1::Warning::ADS_GONE:
      return fmt::format("{} of {} ads are gone.", WithCommas(std::llround(value)),
                         WithCommas(std::llround(reference)));
    case v1::Warning::HIDE_RATES_MOVE:
      return fmt::format("The median hide rate of {} ads goes from {} to {}.", subject,
                         Rate(reference).text, Rate(value).text);
    case v1::Warning::HIDE_RATES_IMPLAUSIBLE:
      return fmt::format("It gives {} ads a hide rate of {}, though the model's mean is {}.",
                         subject, Rate(value).text, Rate(reference).text);
    case v1::Warning::AD_ORDER_UNRELATED:
      return "The order of the ads by hide rate has nothing in common with the old one.";
    case v1::Warning::VERSION_REUSED:
      return fmt::format(
          "Another model has been published as version {}; give this one a new name.", subject);
    case v1::Warning::MODEL_WAS_ROLLED_BACK:
      return fmt::format("Model {} was published before, and rolled back.", subject);
    default:
      return v1::Warning::Code_Name(warning.code());
  }
}

std::string ListOfReasons(const google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  std::string text;
  for (const v1::Warning& warning : warnings) text += "\n  " + RolloutWarningText(warning);
  return text;
}

}  // namespace adrank
