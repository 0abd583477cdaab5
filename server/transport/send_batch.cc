#include "server/transport/send_batch.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <utility>

namespace adrank {
namespace {

using Clock = std::chrono::steady_clock;

thread_local SendBatch* running = nullptr;

}  // namespace

void SendBatch::Run(absl::FunctionRef<void()> step) {
  sent_ = false;
  running = this;
  step();
  running = nullptr;
  if (holding_ && (!sent_ || Clock::now() >= push_at_)) Push();
  if (!sent_) socket_ = -1;
}

void SendBatch::Push() {
  if (!std::exchange(holding_, false)) return;
  // Setting it again sends what is pending; see tcp(7). If the socket has been closed since, this
  // fails, or does no harm to the one that has its number.
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

bool SendBatch::Holds(int socket) {
  if (running == nullptr) return false;
  SendBatch& batch = *running;
  batch.sent_ = true;
  if (socket != batch.socket_) {
    batch.Push();
    batch.socket_ = socket;
    return false;
  }
  if (!std::exchange(batch.holding_, true)) batch.push_at_ = Clock::now() + batch.longest_hold_;
  return true;
}

}  // namespace adrank

// NOLINTBEGIN(readability-identifier-naming): the names are those of `ld --wrap`.
extern "C" ssize_t __real_sendmsg(int socket, const msghdr* message, int flags);

extern "C" ssize_t __wrap_sendmsg(int socket, const msghdr* message, int flags) {
  return __real_sendmsg(socket, message, flags | (adrank::SendBatch::Holds(socket) ? MSG_MORE : 0));
}
// NOLINTEND(readability-identifier-naming)
