// Lets the responses to a burst of calls on one connection share packets.
//
// gRPC sends each response by itself, and the kernel's work for a packet is half of a small call's
// cost. gRPC has no setting for this, so the linker routes its sendmsg through send_batch.cc. That
// reaches only a gRPC that is linked statically; with any other, every response is sent at once.
//
//   SendBatch batch(100us);  // One per thread.
//   for (Call& call : ready) batch.Run([&] { call.Answer(); });
//   batch.Run([] {});
#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>

namespace adrank {

// 1. Held bytes are in the kernel, in order. Closing the socket, or any other send, releases them.
// 2. A connection's first response in a burst is not held, so a lone call costs nothing more.
// 3. The owner must not sleep while holding().
class SendBatch {
 public:
  // After `longest_hold`, held bytes leave as soon as the current step ends.
  explicit SendBatch(std::chrono::nanoseconds longest_hold) : longest_hold_(longest_hold) {}

  // Holds what `step` sends on the socket that the step before sent on. A step that sends nothing
  // ends the burst.
  void Run(absl::FunctionRef<void()> step);

  bool holding() const { return holding_; }

  // For sendmsg: whether this thread's send on `socket` is to be held.
  static bool Holds(int socket);

 private:
  void Push();

  const std::chrono::nanoseconds longest_hold_;
  int socket_ = -1;  // Of the burst.
  bool sent_ = false;
  bool holding_ = false;
  std::chrono::steady_clock::time_point push_at_;
};

}  // namespace adrank
