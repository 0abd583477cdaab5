// One thread of the data port: an event loop, its connections, and the order of their calls.
//
// Invariants:
//  1. Reading comes before work. The loop looks at the sockets between turns, so calls wait in our
//     queues, where their age is known and they can be refused, and not in the kernel's.
//  2. Handlers run outside libevent's callbacks, so a long call can run the loop as it gives way.
//  3. At most one long call runs at a time, and only short ones run inside it.
//  4. A connection is in each line at most once. The lines keep it alive, though maybe closed.
#pragma once

#include <event2/event.h>

#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <random>
#include <vector>

#include "server/transport/connection.h"
#include "server/transport/handler.h"
#include "server/transport/trouble_log.h"

namespace adrank {

// The TLS settings for a connection that starts now.
using TlsContextSource = std::function<std::shared_ptr<SSL_CTX>()>;

class Worker {
 public:
  // This is worker number `index`, and may have `options.max_connections` itself. `tls` is empty
  // for plain text.
  Worker(const TransportOptions& options, size_t index, PortStats& stats,
         const HandlerFactory& make_handler, TlsContextSource tls);
  ~Worker();

  // Serves until Stop, or until Drain has been called and the last connection has gone.
  void Run();
  // One pass of that, for a caller that has no thread to spare.
  void Turn(bool may_sleep);

  // From any thread. The worker acts on them in order.
  void Adopt(Descriptor socket);
  void SetNotServing() { Post(kSetNotServing); }
  void Drain() { Post(kDrain); }
  void Stop() { Post(kStop); }

  // From any thread: its connections, with those that it has yet to adopt, and when its loop last
  // ran the heartbeat, which it does every second.
  int connection_count() const { return connection_count_; }
  Instant last_heartbeat() const { return last_heartbeat_; }

 private:
  friend class Connection;
  using Line = std::deque<std::shared_ptr<Connection>>;
  using Connections = std::list<std::shared_ptr<Connection>>;

  // What Post carries, unless it is the descriptor of a socket.
  enum Command : int { kSetNotServing = -1, kDrain = -2, kStop = -3 };

  // Shared by the connections, none of which keeps anything in them.
  struct Buffers {
    static constexpr size_t kReadBytes = 256 << 10;
    std::vector<char> input = std::vector<char>(kReadBytes);
    std::vector<char> decrypted;
    std::string output;
    std::string encrypted;
  };

  // For Connection.
  event_base* base() { return base_.get(); }
  WorkerState& state() { return state_; }
  Buffers& buffers() { return buffers_; }
  Duration peer_timeout() const { return peer_timeout_; }
  bool draining() const { return draining_; }
  bool uses_tls() const { return tls_ != nullptr; }
  std::unique_ptr<TlsFilter> NewTlsFilter() { return std::make_unique<TlsFilter>(*tls_()); }
  // A handshake can take a millisecond, so a crowd of new clients gets one step for each poll.
  bool TakeHandshakeTurn() { return std::exchange(handshake_turn_, false); }
  bool IsShortOfRoom() const { return !lines_[kRoom].empty() && !HasRoom(); }
  void Schedule(Connection& connection);
  void EnforceMemoryLimit();
  void Forget(Connection& connection);

  void Post(int message);
  void OnMail();
  void OnHeartbeat();
  void Open(Descriptor socket);
  std::vector<std::shared_ptr<Connection>> AllConnections() const;
  bool HasRoom() const;
  void Poll(bool may_sleep);
  std::shared_ptr<Connection> Next(Phase turn);
  void GrantRoom();
  void ServeShortCalls();
  void ServeLongCall();
  void Answer(Connection& connection, Job& job, GiveWay give_way);

  WorkerState state_;
  const Duration peer_timeout_;
  const size_t memory_limit_bytes_;
  const TlsContextSource tls_;
  const std::array<std::unique_ptr<Handler>, kLaneCount> handlers_;
  Buffers buffers_;
  TroubleLog trouble_log_;
  std::minstd_rand random_{std::random_device()()};

  Owned<event_base, event_base_free> base_;
  Descriptor mail_in_;
  Descriptor mail_out_;
  Owned<event, event_free> mail_;
  Owned<event, event_free> heartbeat_;

  // Each connection is in one of these, oldest first.
  Connections callers_;
  Connections yet_to_call_;
  Connections closed_;

  // The connections that wait for each kind of turn.
  std::array<Line, kRoom + 1> lines_;
  // Those that have just had a short turn. They line up behind whoever the next poll finds.
  std::vector<std::shared_ptr<Connection>> served_;

  Instant last_poll_;
  bool handshake_turn_ = false;
  bool draining_ = false;
  bool stopped_ = false;
  std::atomic<int> connection_count_ = 0;
  std::atomic<Instant> last_heartbeat_;
};

}  // namespace adrank
