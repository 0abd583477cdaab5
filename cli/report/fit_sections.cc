#include "cli/report/fit_sections.h"

#include <fmt/format.h>

#include <map>

#include "cli/report/click_sections.h"
#include "cli/report/hide_fit_sections.h"
#include "cli/report/log_text.h"
#include "cli/report/model_sections.h"
#include "cli/report/warnings.h"

namespace adrank {
namespace {

// Only the first few of each kind, unless `in_full`, so that a long run of one hides no other.
Section WarningsSection(const v1::FitResult& result, bool in_full) {
  constexpr int kShownOfEachKind = 5;
  std::vector<std::string> lines;
  std::map<v1::Warning::Code, int> seen;
  for (const v1::Warning& warning : result.warnings()) {
    if (++seen[warning.code()] <= kShownOfEachKind || in_full)
      lines.push_back(WarningText(warning));
  }
  if (const int64_t more = result.warnings_size() - std::ssize(lines); more > 0)
    lines.push_back(fmt::format("... and {} more of these kinds, which --details and --json list.",
                                WithCommas(more)));
  Section section = {"Worth a look", fmt::format("  {}", fmt::join(lines, "\n  "))};
  for (const v1::Warning& warning : result.warnings())
    section.warns_about.push_back(warning.subject());
  return section;
}

Section ReadSection(const FitOutput& fit) {
  std::string text = ModelTitle(fit.model) + ".";
  for (const v1::LogSummary& log : fit.result.logs()) text += "\n" + LogSummaryText(log);
  const v1::ClickFitResult& clicks = fit.result.clicks();
  if (clicks.already_counted_clicks() > 0)
    text += fmt::format("\nClicks of days that the previous model had counted: {}.",
                        WithCommas(clicks.already_counted_clicks()));
  if (clicks.carried_apps() > 0)
    text += fmt::format("\nApps without clicks that keep their previous terms: {}.",
                        WithCommas(clicks.carried_apps()));
  return {"", text};
}

}  // namespace

std::vector<Section> FitSections(const FitOutput& fit, bool in_full) {
  std::vector<Section> sections;
  if (!fit.result.warnings().empty()) sections.push_back(WarningsSection(fit.result, in_full));
  sections.push_back(ReadSection(fit));
  std::ranges::move(fit.result.has_clicks()
                        ? ClickFitSections(fit.result.clicks(), fit.model, in_full)
                        : DescribeClickHalf(fit.model),
                    std::back_inserter(sections));
  std::ranges::move(
      fit.result.has_hides() ? HideFitSections(fit) : std::vector{DescribeHideHalf(fit.model)},
      std::back_inserter(sections));
  return sections;
}

}  // namespace adrank
