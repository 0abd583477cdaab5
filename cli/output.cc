#include "cli/output.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <set>

#include "core/base/file.h"
#include "core/model/model_file.h"

namespace adrank {

namespace fs = std::filesystem;

void ShowProgress(std::string_view task, double share) {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  static std::string shown;
  if (!terminal) return;
  const std::string line = task.empty() ? ""
                           : share < 0  ? fmt::format("{}...", task)
                                        : fmt::format("{}: {:.0f}%", task, 100 * share);
  if (std::exchange(shown, line) != line) std::fputs(("\r\x1b[K" + line).c_str(), stderr);
}

void Print(std::string_view text, bool aside) {
  ShowProgress("", 0);
  std::fwrite(text.data(), 1, text.size(), aside ? stderr : stdout);
}

absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          std::initializer_list<std::vector<std::string>> inputs) {
  std::error_code ignored;
  const auto real = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  std::set<fs::path> taken;
  for (const std::vector<std::string>& paths : inputs) {
    for (const std::string& path : paths) taken.insert(real(path));
  }
  for (const std::string& path : outputs) {
    if (path.empty() || path == "-" || fs::is_other(path, ignored)) continue;
    if (!taken.insert(real(path)).second)
      return Invalid("{} is also an input, or another output; name a new file", path);
    ADRANK_RETURN_IF_ERROR(AtomicFile::Create(path).status());
  }
  return absl::OkStatus();
}

absl::Status CheckModelOverwrite(const std::string& path, bool click_half, bool hide_half) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored)) return absl::OkStatus();
  const absl::StatusOr<v1::Model> old = ReadModel(path);
  if (!old.ok())
    return Invalid("not overwriting {}. Give --force to replace it", MessageOf(old.status()));
  const bool loses_clicks = HasClickHalf(*old) && !click_half;
  if (!loses_clicks && !(HasHideHalf(*old) && !hide_half)) return absl::OkStatus();
  return Invalid(
      "{0} has {1}, and the new model would not. Keep them with `adrank fit --previous {0}`, or "
      "give --force",
      path, loses_clicks ? "thresholds and discounts" : "hide rates");
}

}  // namespace adrank
