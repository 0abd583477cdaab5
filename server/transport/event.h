// What the tags on our completion queues point to.
#pragma once

#include <functional>
#include <utility>

namespace adrank {

class Event {
 public:
  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  virtual ~Event() = default;

  // Runs on the queue's worker. It may destroy the event.
  virtual void Completed(bool ok) = 0;

  void* tag() { return this; }
};

// For events off the request path.
class FunctionEvent final : public Event {
 public:
  explicit FunctionEvent(std::function<void(bool ok)> function) : function_(std::move(function)) {}

  void Completed(bool ok) override {
    const auto function = function_;  // Outlives the event.
    function(ok);
  }

 private:
  std::function<void(bool ok)> function_;
};

}  // namespace adrank
