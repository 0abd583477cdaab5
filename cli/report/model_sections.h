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

// It has no rows if no app has segments.
Section SegmentsSection(const v1::Model& model);

Section HideRatesSection(const v1::Model& model);

// The model's version, and how new its data is.
std::string ModelTitle(const v1::Model& model);

// Each says so if the model lacks that half.
std::vector<Section> DescribeClickHalf(const v1::Model& model);
Section DescribeHideHalf(const v1::Model& model);

std::vector<Section> DescribeModel(const v1::Model& model);

}  // namespace adrank
