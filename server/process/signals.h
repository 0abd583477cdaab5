// The signals that the server acts on: SIGHUP, SIGINT and SIGTERM.
#pragma once

#include <chrono>
#include <csignal>
#include <thread>

namespace adrank {

// Blocks them, so that they are taken only here. Make it before any thread that does not block
// them. Until Started, SIGINT and SIGTERM end the process at once, wherever the start is stuck.
class Signals {
 public:
  Signals();

  void Started() { start_guard_ = {}; }

  int Wait() const { return sigwaitinfo(&set_, nullptr); }

  // SIGINT cuts it short, and other signals do not.
  void Sleep(std::chrono::duration<double> length) const;

 private:
  sigset_t set_ = {};
  std::jthread start_guard_;
};

}  // namespace adrank
