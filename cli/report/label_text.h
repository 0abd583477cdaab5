// The summaries of `adrank label`.
#pragma once

#include <string>

#include "adrank/v1/results/label.pb.h"

namespace adrank {

std::string LabelText(const v1::LabelResult& result);
std::string LabelEvaluationText(const v1::LabelEvaluation& evaluation);

}  // namespace adrank
