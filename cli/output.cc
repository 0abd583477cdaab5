#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/base/file.h"
#include "core/model/model_archive.h"
#include "core/model/model_file.h"
#include "models/logs/log_files.h"

namespace adrank {

namespace fs = std::filesystem;

namespace {

// Whether reading `input`, which may be a folder or standard input, would read the file `output`.
bool Holds(const std::string& input, const std::string& output) {
  std::error_code ignored;
  if (!fs::exists(output, ignored)) return false;
  if (!fs::is_directory(input, ignored)) {
    return fs::equivalent(input == "-" ? "/dev/stdin" : input, output, ignored);
  }
  // A folder that cannot be listed is refused when it is read, before anything is written.
  const absl::StatusOr<std::vector<LogFile>> files = ListLogFiles({&input, 1});
  return files.ok() && std::ranges::any_of(*files, [&](const LogFile& file) {
           return fs::equivalent(file.path, output, ignored);
         });
}

}  // namespace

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
  std::set<fs::path> taken;
  for (const std::string& path : outputs) {
    if (path.empty() || (AtomicFile::IsWrittenInPlace(path) && !fs::is_directory(path, ignored))) {
      continue;
    }
    const fs::path real = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    if (!taken.insert(real).second) {
      return Invalid("{} is named as two outputs; give each a file of its own", path);
    }
    const auto holds_it = [&](const std::string& input) { return Holds(input, path); };
    for (const std::vector<std::string>& paths : inputs) {
      if (std::ranges::any_of(paths, holds_it)) {
        return Invalid("{} is also an input; name a new file, outside the folders that are read",
                       path);
      }
    }
    if (fs::exists(ArchiveOf(path), ignored) || fs::exists(ArchiveOf(real), ignored)) {
      return Invalid(
          "{0} is a published model, which servers watch. Write to another file, and then run "
          "`adrank model publish FILE --to {0}`",
          path);
    }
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
