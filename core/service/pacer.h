// Lets a thread do other things in the midst of a large auction.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

namespace adrank {

class Pacer {
 public:
  // `pause` must not use the object that calls it.
  void set_pause(std::function<void()> pause) { pause_ = std::move(pause); }

  // Notes work on that many candidates, and pauses after every few dozen microseconds of it.
  void Step(size_t candidates = 1) {
    constexpr size_t kCandidatesPerPause = 256;
    steps_ += candidates;
    if (steps_ < kCandidatesPerPause) return;
    steps_ = 0;
    if (pause_) pause_();
  }

 private:
  std::function<void()> pause_;
  size_t steps_ = 0;
};

}  // namespace adrank
