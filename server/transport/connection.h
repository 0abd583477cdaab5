// One client's socket: its reads and writes, its TLS, its time limits and its graceful end.
#pragma once

#include <event2/event.h>

#include <array>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "server/transport/session.h"
#include "server/transport/tls_filter.h"

namespace adrank {

class Worker;

// It belongs to its worker's thread. A peer that has sent nothing costs only this object: TLS and
// the session are made when its first bytes come.
class Connection {
 public:
  Connection(Worker& worker, Descriptor socket, Duration lifetime);

  // Null before the first bytes, and after Close.
  Session* session() { return session_.get(); }

  // Sends what the session has to send, and asks the worker for the turns that it now wants.
  void Flush();

  void AnnounceNotServing();
  // Starts the graceful end: see Session::AskToLeave.
  void Retire();
  // Frees most of held_bytes(), by refusing its waiting calls or, if that is not enough, by
  // closing.
  void GiveUpMemory();
  // Frees the socket and the session at once. The object lasts until the worker lets go of it.
  void Close(std::optional<Drop> cause);

  bool closed() const { return socket_.get() < 0; }
  size_t held_bytes() const;
  Duration LongestWaitForPeer() const;

 private:
  friend class Worker;
  using Event = Owned<event, event_free>;

  template <void (Connection::*Handle)()>
  Event NewEvent(int descriptor, int16_t what);
  void OnReadable();
  void OnWritable();
  void OnTimer();
  bool ReadOnce();
  void Write(std::string_view bytes);
  void SetUnsent(std::string bytes);
  void CheckRetirement();
  void SetTimer();

  Worker& worker_;
  WorkerState& state_;
  Descriptor socket_;
  Event readable_;
  Event writable_;
  Event timer_;
  std::unique_ptr<TlsFilter> tls_;
  std::unique_ptr<Session> session_;

  // What the socket would not take. While there is any, nothing more is read or made to send.
  std::string unsent_;
  std::optional<Instant> blocked_since_;

  const Instant opened_;
  const Instant retire_at_;
  Instant last_heard_;
  Instant next_read_;  // See kPauseWhileShedding.
  bool pinged_ = false;
  std::optional<Instant> retired_;
  std::optional<Instant> done_;

  // The worker's own: its place in a list of connections, and the turns that it has asked for.
  std::list<std::shared_ptr<Connection>>::iterator self_;
  bool has_called_ = false;
  std::array<bool, kRoom + 1> in_line_ = {};
};

}  // namespace adrank
