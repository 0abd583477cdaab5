#include "cli/report/simulate_text.h"

#include <fmt/core.h>

namespace adrank {

std::string SimulateText(const v1::SimulateResult& result) {
  return fmt::format(
      "Wrote simulated logs to {0}. To fit them:\n"
      "  adrank fit --clicks {0}/clicks.csv --feedback {0}/feedback.csv --ads {0}/ads.csv \\\n"
      "    --user-features {1} --ad-features {2} --out model.bin\n",
      result.folder(), result.user_features(), result.ad_features());
}

}  // namespace adrank
