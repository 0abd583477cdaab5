#include "cli/report/fit_sections.h"

#include <fmt/format.h>

#include "cli/report/hide_fit_sections.h"
#include "cli/report/model_sections.h"
#include "cli/report/warnings.h"

namespace adrank {

std::vector<Section> FitSections(const FitOutput& fit) {
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  for (const v1::Warning& warning : fit.result.warnings()) warnings.push_back(WarningText(warning));
  if (!warnings.empty())
    sections.push_back({"Worth a look", fmt::format("  {}", fmt::join(warnings, "\n  "))});
  const auto add = [&](const std::vector<Section>& more) {
    sections.insert(sections.end(), more.begin(), more.end());
  };
  const std::vector<Section> model = DescribeModel(fit.model);
  add({model.front()});
  if (const int64_t carried = fit.result.clicks().carried_apps(); carried > 0) {
    sections.back().note += fmt::format("\nApps without clicks that keep their previous terms: {}.",
                                        WithCommas(carried));
  }
  add(fit.result.has_clicks() ? fit.click_sections : std::vector{model[1]});
  add({model.begin() + 2, model.end() - 1});
  add(fit.result.has_hides() ? HideFitSections(fit) : std::vector{model.back()});
  return sections;
}

}  // namespace adrank
