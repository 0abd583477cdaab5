// Talking to the user, and not writing over the user's files.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"

namespace adrank {

// One line on standard error that is rewritten, if that is a terminal. `share` is negative if
// unknown.
void ShowProgress(std::string_view task, double share);

// Clears that line first. `aside` is for a command whose standard output is data.
void Print(std::string_view text, bool aside = false);

// Refuses an output that is also an input, a file in an input folder or another output, or a
// published model, or that cannot be written, before any work is done. Empty paths are skipped.
absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          std::initializer_list<std::vector<std::string>> inputs);

// Refuses to put a model with these halves in place of a file that is not a model, or that has
// more.
absl::Status CheckModelOverwrite(const std::string& path, bool click_half, bool hide_half);

}  // namespace adrank
