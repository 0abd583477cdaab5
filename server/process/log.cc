#include "server/process/log.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <thread>

#include "server/process/threads.h"

namespace adrank {
namespace {

// Some two thousand lines.
constexpr size_t kBufferBytes = 256 << 10;

std::atomic<int64_t> dropped_lines = 0;

// Returns how many of the lines could not be written.
int64_t WriteLines(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t count = write(STDERR_FILENO, lines.data(), lines.size());
    if (count < 0 && errno != EINTR) break;
    lines.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return std::ranges::count(lines, '\n');
}

// spdlog's own asynchronous logger would wait for its thread at exit, however long that is stuck.
class BufferedSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  [[noreturn]] void WriteForever() {
    for (int64_t reported = 0;;) {
      std::string lines;
      {
        std::unique_lock lock(mutex_);
        writing_ = false;
        changed_.notify_all();
        changed_.wait(lock, [this] { return !buffer_.empty(); });
        lines.swap(buffer_);
        writing_ = true;
      }
      const int64_t refused = WriteLines(lines);
      const int64_t dropped = dropped_lines += refused;
      if (refused == 0 && dropped > reported) {
        spdlog::warn("dropped {} log lines, which standard error did not take", dropped - reported);
        reported = dropped;
      }
    }
  }

  void WaitUntilWritten(std::chrono::seconds limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [this] { return buffer_.empty() && !writing_; });
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (buffer_.size() > kBufferBytes) {
      ++dropped_lines;
      return;
    }
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    buffer_.append(line.data(), line.size());
    changed_.notify_all();
  }

  void flush_() override {}

  std::string buffer_;
  bool writing_ = false;
  std::condition_variable changed_;
};

// It is never destroyed, because its thread outlives main.
const std::shared_ptr<BufferedSink>& Sink() {
  static const auto* const sink = new std::shared_ptr(std::make_shared<BufferedSink>());
  return *sink;
}

}  // namespace

void StartLog() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("adrank", Sink()));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  // The thread inherits a mask of all signals, so that none that the server waits for lands on it.
  sigset_t all = {};
  sigset_t before = {};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread([] {
    NameThread("log");
    Sink()->WriteForever();
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void FlushLog() { Sink()->WaitUntilWritten(std::chrono::seconds(1)); }

int64_t DroppedLogLines() { return dropped_lines; }

}  // namespace adrank
