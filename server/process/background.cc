#include "server/process/background.h"

#include <absl/time/time.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "server/process/threads.h"

namespace adrank {
namespace {

using std::chrono::milliseconds;

// How often a cancellation is looked for.
constexpr milliseconds kTick(20);
// An idle thread starves if it gets less than a sixtieth of the CPU over this many ticks. A thread
// with a share would then do better.
constexpr int kTicksPerWindow = 10;
constexpr auto kLeastCpuPerWindow = kTick * kTicksPerWindow / 60;

bool Finished(const std::future<void>& attempt, milliseconds wait = {}) {
  return attempt.wait_for(wait) == std::future_status::ready;
}

std::chrono::nanoseconds CpuTime(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return absl::ToChronoNanoseconds(absl::DurationFromTimespec(time));
}

// Returns when the attempt has finished, is cancelled or, if it is `idle`, starves.
void Await(const std::future<void>& attempt, clockid_t clock, bool idle,
           const std::stop_token& cancel) {
  for (std::chrono::nanoseconds used = {};;) {
    for (int tick = 0; tick < kTicksPerWindow; ++tick) {
      if (Finished(attempt, kTick) || cancel.stop_requested()) return;
    }
    const std::chrono::nanoseconds before = std::exchange(used, CpuTime(clock));
    if (idle && used - before < kLeastCpuPerWindow) return;
  }
}

}  // namespace

Background::~Background() {
  for (const std::future<void>& attempt : left_behind_) attempt.wait();
}

absl::Status Background::RunAttempts(const std::function<Attempt()>& new_attempt,
                                     const std::stop_token& cancel) {
  std::erase_if(left_behind_, [](const std::future<void>& attempt) { return Finished(attempt); });
  // An earlier attempt that is still running shows that the CPUs are still saturated.
  for (bool idle = left_behind_.empty(); !cancel.stop_requested(); idle = false) {
    std::packaged_task<void(std::stop_token)> task(
        [idle, attempt = new_attempt()](std::stop_token stop) mutable {
          (idle ? MakeIdleThread : MakeLowShareThread)("load");
          // What the attempt holds is freed here, and not when its future is.
          std::exchange(attempt, nullptr)(std::move(stop));
          ReturnFreedMemory();
        });
    std::future<void> attempt = task.get_future();
    std::jthread thread(std::move(task));
    std::stop_source unwanted = thread.get_stop_source();
    clockid_t clock = CLOCK_THREAD_CPUTIME_ID;
    pthread_getcpuclockid(thread.native_handle(), &clock);
    // Joining would wait for an idle thread to get the CPU that it needs to exit.
    thread.detach();

    Await(attempt, clock, idle, cancel);
    if (Finished(attempt)) {
      attempt.get();
      return absl::OkStatus();
    }
    if (!cancel.stop_requested()) spdlog::info("no CPU is idle, so the load takes a small share");
    unwanted.request_stop();
    left_behind_.push_back(std::move(attempt));
  }
  return absl::CancelledError("cancelled");
}

}  // namespace adrank
