// What the click fit found, beyond what the model holds.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/dwell/click_fit.h"

namespace adrank {

// Adds to the model's AppsSection what the discounts would cost on the fitted log.
void AddExpectedDiscounts(const ClickFindings& findings, const v1::Model& model, Section& apps);

std::vector<Section> DescribeClickFit(const ClickFindings& findings, const v1::Model& model,
                                      bool with_charts);

std::vector<std::string> ClickWarnings(const ClickFindings& findings, const v1::Model& model);

}  // namespace adrank
