// Long work, such as loading a model, that must neither hold up the workers nor take for ever.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <stop_token>
#include <vector>

#include "core/base/status.h"

namespace adrank {

// Work first runs on an idle thread, which gives way to a worker at once. On saturated CPUs that
// thread starves, and only a privileged process may raise a thread's priority. So the work is then
// begun again on a thread with a small fixed share, and the first attempt is told to stop.
//
//   auto index = background.Run<Index>([file](std::stop_token stop) { return Parse(*file); });
//
// One thread at a time may use it. The destructor waits for the attempts that were left behind.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  // `work` may run twice, and past the end of this call, so it owns what it reads. Its token says
  // that its result is no longer wanted. After a stop on `cancel`, this returns Cancelled.
  template <typename Result>
  absl::StatusOr<Result> Run(std::function<absl::StatusOr<Result>(std::stop_token)> work,
                             const std::stop_token& cancel = {}) {
    std::shared_ptr<absl::StatusOr<Result>> result;
    const auto new_attempt = [&]() -> Attempt {
      result = std::make_shared<absl::StatusOr<Result>>();
      return [work, result](std::stop_token stop) { *result = work(std::move(stop)); };
    };
    ADRANK_RETURN_IF_ERROR(RunAttempts(new_attempt, cancel));
    return std::move(*result);
  }

 private:
  using Attempt = std::function<void(std::stop_token)>;

  // Returns OK when the last attempt that it asked for has finished.
  absl::Status RunAttempts(const std::function<Attempt()>& new_attempt,
                           const std::stop_token& cancel);

  std::vector<std::future<void>> left_behind_;
};

}  // namespace adrank
