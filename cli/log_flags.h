// The options that every subcommand which reads logs has.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/flags/command.h"
#include "models/hide/feedback_log.h"
#include "models/logs/log_options.h"

namespace adrank {

class LogFlags {
 public:
  void AddTo(Command command);

  // Also limits the threads for the rest of the run. Progress goes to a terminal, if there is one.
  absl::StatusOr<LogOptions> Options();

 private:
  LogOptions options_;
  std::vector<std::string> columns_;
  std::vector<std::string> constants_;
  std::vector<std::string> headers_;
  int threads_ = 0;
  std::shared_ptr<void> thread_limit_;
};

void AddFeatureFlags(Command command, FeedbackInput& input);

// Adds --feedback, --ads and --users too.
void AddFeedbackFlags(Command command, FeedbackInput& input);

// `by_default` is what help gives as the default.
void AddHalfLifeFlag(Command command, std::optional<double>& days, const std::string& by_default);

}  // namespace adrank
