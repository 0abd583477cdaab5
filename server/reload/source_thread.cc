#include "server/reload/source_thread.h"

#include "server/process/threads.h"

namespace adrank {

SourceThread::SourceThread(FileSource source)
    : source_(std::move(source)), name_(source_.status().name), status_(source_.status()) {}

absl::Status SourceThread::LoadFirst() { return Look(true, false).status(); }

void SourceThread::Start(std::chrono::duration<double> interval) {
  thread_ = std::jthread([this, interval](const std::stop_token& stop) { Follow(stop, interval); });
}

SourceThread::Answer SourceThread::Request(bool validate_only) {
  const std::lock_guard lock(mutex_);
  std::optional<Waiting>& waiting = validate_only ? check_ : reload_;
  if (!waiting) waiting = Waiting{};
  wake_.notify_one();
  return waiting->answer;
}

SourceStatus SourceThread::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

std::chrono::steady_clock::duration SourceThread::BusyFor() const {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  return now - busy_since_.value_or(now);
}

void SourceThread::Follow(const std::stop_token& stop, std::chrono::duration<double> interval) {
  NameThread("refresher");
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, stop, interval, [this] { return reload_ || check_; });
    if (stop.stop_requested()) return;
    std::optional<Waiting> reload = std::exchange(reload_, std::nullopt);
    std::optional<Waiting> check = std::exchange(check_, std::nullopt);
    lock.unlock();

    if (check) check->promise.set_value(Look(true, true));
    if (reload) reload->promise.set_value(Look(true, false));
    if (!check && !reload) Look(false, false).IgnoreError();
  }
}

absl::StatusOr<Found> SourceThread::Look(bool force, bool validate_only) {
  std::unique_lock lock(mutex_);
  busy_since_ = std::chrono::steady_clock::now();
  lock.unlock();

  absl::StatusOr<Found> found = Found{};
  if (validate_only) {
    found = source_.Validate();
  } else if (const absl::Status status = source_.Refresh(force); !status.ok()) {
    found = status;
  }

  lock.lock();
  busy_since_.reset();
  status_ = source_.status();
  return found;
}

}  // namespace adrank
