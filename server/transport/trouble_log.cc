#include "server/transport/trouble_log.h"

#include <spdlog/spdlog.h>

#include <string>

namespace adrank {

void TroubleLog::Update(const PortStats& stats, std::chrono::steady_clock::time_point now) {
  if (now < quiet_until_) return;
  std::string line;
  const auto add = [&](std::string_view what, const auto& names, const auto& counts, auto& logged) {
    for (size_t cause = 0; cause < names.size(); ++cause) {
      const double count = counts[cause].value();
      if (const double more = count - std::exchange(logged[cause], count); more > 0) {
        line +=
            fmt::format("{} {} for {}: {:.0f}", line.empty() ? "" : ";", what, names[cause], more);
      }
    }
  };
  add("calls refused", kRefusalNames, stats.refusals, refusals_);
  add("connections dropped", kDropNames, stats.drops, drops_);
  if (line.empty()) return;
  spdlog::warn("on one worker of the data port,{}", line);
  quiet_until_ = now + std::chrono::minutes(1);
}

}  // namespace adrank
