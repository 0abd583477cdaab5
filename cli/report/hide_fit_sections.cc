#include "cli/report/hide_fit_sections.h"

#include <fmt/format.h>

#include "cli/report/model_sections.h"

namespace adrank {

std::vector<Section> HideFitSections(const FitOutput& fit) {
  const v1::HideFitResult& hides = fit.result.hides();
  std::vector<Section> sections = {HideRatesSection(fit.model)};
  if (hides.carried_ads() > 0) {
    sections[0].note += fmt::format("\nAds without impressions that keep their previous rates: {}.",
                                    WithCommas(hides.carried_ads()));
  }
  if (hides.dropped_ads() > 0) {
    sections[0].note += fmt::format("\nAds dropped for being absent past --keep-absent-fits: {}.",
                                    WithCommas(hides.dropped_ads()));
  }
  sections.insert(sections.end(), fit.hide_sections.begin(), fit.hide_sections.end());
  return sections;
}

}  // namespace adrank
