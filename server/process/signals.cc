#include "server/process/signals.h"

#include <absl/time/time.h>
#include <spdlog/spdlog.h>

#include "server/process/log.h"

namespace adrank {

Signals::Signals() {
  // A closed pipe, or a file at its size limit, is an error of that write and no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigemptyset(&set_);
  sigaddset(&set_, SIGINT);
  sigaddset(&set_, SIGTERM);
  const sigset_t stops = set_;
  sigaddset(&set_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &set_, nullptr);

  start_guard_ = std::jthread([stops](const std::stop_token& started) {
    const timespec tick = absl::ToTimespec(absl::Milliseconds(5));
    while (!started.stop_requested()) {
      if (sigtimedwait(&stops, nullptr, &tick) < 0) continue;
      spdlog::info("stopped before it was ready");
      FlushLog();
      std::_Exit(0);
    }
  });
}

void Signals::Sleep(std::chrono::duration<double> length) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::ceil<Clock::duration>(length);
  for (Clock::time_point now = Clock::now(); now < end; now = Clock::now()) {
    const timespec left = absl::ToTimespec(absl::FromChrono(end - now));
    if (sigtimedwait(&set_, nullptr, &left) == SIGINT) return;
  }
}

}  // namespace adrank
