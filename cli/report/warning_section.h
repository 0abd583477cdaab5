// A result's warnings as the section that a summary opens with.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "cli/report/warnings.h"

namespace adrank {

// One section, or none if there are no warnings.
inline std::vector<Section> WarningSections(
    const google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  if (warnings.empty()) return {};
  Section section = {"Worth a look"};
  for (const v1::Warning& warning : warnings)
    section.note += (section.note.empty() ? "  " : "\n  ") + WarningText(warning);
  return {section};
}

}  // namespace adrank
