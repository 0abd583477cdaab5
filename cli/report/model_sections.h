// What a model file holds, for people.
#pragma once

#include <vector>

#include "adrank/v1/model.pb.h"
#include "cli/report/section.h"

namespace adrank {

// The positions of the model's apps, most clicks first.
std::vector<int> AppsBySize(const v1::Model& model);

// Each app's threshold, shares and factor, in the order of AppsBySize.
Section AppsSection(const v1::Model& model);

Section HideRatesSection(const v1::Model& model);

std::vector<Section> DescribeModel(const v1::Model& model);

}  // namespace adrank
