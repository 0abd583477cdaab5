#include "server/transport/connection.h"

#include <absl/time/time.h>
#include <sys/socket.h>

#include <algorithm>

#include "server/transport/worker.h"

namespace adrank {
namespace {

using namespace std::chrono_literals;

// One write. A larger reply takes several, with other connections served in between.
constexpr size_t kWriteBytes = 128 << 10;
// While calls are being shed, one read for each call answered would not keep up with the client,
// and calls would grow old in the socket, where nothing knows their age.
constexpr int kReadsWhileShedding = 8;
// A read and a write for each refusal would leave little time for answers. So a connection that is
// being shed pauses between reads, for this long for each connection in line, and the refusals of
// one pause share their system calls.
constexpr Duration kPauseWhileShedding = 150us;
constexpr Duration kLongestPause = 5ms;

// A client that has been silent for this long is pinged.
constexpr Duration kKeepalive = 60s;
// A round trip, on any network and with a pause in the client. A retired connection waits this long
// for the answer to its first GOAWAY, and again for the client to close after its last reply.
// Closing first could reset the socket under replies that the client has not read.
constexpr Duration kLongRoundTrip = 1s;
// How long an old connection's calls may take. At a shutdown, --drain-seconds applies instead.
constexpr Duration kRetirementGrace = 30s;
// How long a stalled client may keep room that others wait for.
constexpr Duration kPatienceWhenCrowded = 1s;

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

template <void (Connection::*Handle)()>
Connection::Event Connection::NewEvent(int descriptor, int16_t what) {
  const auto callback = [](evutil_socket_t, int16_t, void* self) {
    auto& connection = *static_cast<Connection*>(self);
    connection.state_.now = std::chrono::steady_clock::now();
    (connection.*Handle)();
    connection.worker_.EnforceMemoryLimit();
  };
  return Event(event_new(worker_.base(), descriptor, what, callback, this));
}

Connection::Connection(Worker& worker, Descriptor socket, Duration lifetime)
    : worker_(worker),
      state_(worker.state()),
      socket_(std::move(socket)),
      readable_(NewEvent<&Connection::OnReadable>(socket_.get(), EV_READ | EV_PERSIST)),
      writable_(NewEvent<&Connection::OnWritable>(socket_.get(), EV_WRITE)),
      timer_(NewEvent<&Connection::OnTimer>(-1, 0)),
      opened_(state_.now),
      retire_at_(state_.now + lifetime),
      last_heard_(state_.now) {
  event_add(readable_.get(), nullptr);
  SetTimer();
}

void Connection::OnReadable() {
  if (in_line_[kShortTurn] && state_.now < next_read_) return;
  const bool in_handshake = worker_.uses_tls() && (tls_ == nullptr || !tls_->established());
  if (in_handshake && !worker_.TakeHandshakeTurn()) return;
  for (int reads = 1; ReadOnce() && reads < kReadsWhileShedding; ++reads) {
    // Refusals go out at once, which also frees their streams.
    Flush();
    worker_.EnforceMemoryLimit();
    if (closed() || !unsent_.empty()) return;
  }
  if (session_ == nullptr) return;
  // A connection that joins the line is about to be flushed with its replies.
  if (!in_line_[kShortTurn] && session_->Wants(kShortTurn)) return worker_.Schedule(*this);
  Flush();
}

// Returns whether there is probably more to read, and to shed.
bool Connection::ReadOnce() {
  Worker::Buffers& buffers = worker_.buffers();
  const ssize_t size = recv(socket_.get(), buffers.input.data(), buffers.input.size(), 0);
  if (size <= 0) {
    if (size == 0 || !WouldBlock()) Close(std::nullopt);
    return false;
  }
  last_heard_ = state_.now;
  pinged_ = false;
  std::string_view bytes(buffers.input.data(), size);
  if (worker_.uses_tls()) {
    if (tls_ == nullptr) tls_ = worker_.NewTlsFilter();
    buffers.encrypted.clear();
    const auto [text, state] = tls_->Decrypt(bytes, buffers.decrypted, buffers.encrypted);
    Write(buffers.encrypted);
    if (state != TlsFilter::State::kOpen) {
      Close(state == TlsFilter::State::kFailed ? std::optional(kBadTls) : std::nullopt);
    }
    if (closed() || text.empty()) return false;
    bytes = text;
  }
  if (session_ == nullptr) session_ = std::make_unique<Session>(state_);
  const uint64_t shed_before = session_->shed_count();
  if (!session_->Receive(bytes)) {
    Close(kBadHttp2);
    return false;
  }
  if (session_->shed_count() == shed_before) return false;
  if (size == std::ssize(buffers.input)) return true;
  next_read_ =
      state_.now + std::min(kLongestPause, kPauseWhileShedding * state_.contenders[kShortLane]);
  return false;
}

void Connection::Flush() {
  if (session_ == nullptr) return;
  if (unsent_.empty()) {
    Worker::Buffers& buffers = worker_.buffers();
    buffers.output.clear();
    if (session_->Send(buffers.output, kWriteBytes)) event_add(writable_.get(), nullptr);
    buffers.encrypted.clear();
    if (tls_ != nullptr && !tls_->Encrypt(buffers.output, buffers.encrypted)) return Close(kBadTls);
    Write(tls_ != nullptr ? buffers.encrypted : buffers.output);
    if (closed()) return;
    if (session_->broken()) return Close(kBadHttp2);
  }
  worker_.Schedule(*this);
}

// Only while nothing is unsent.
void Connection::Write(std::string_view bytes) {
  if (bytes.empty()) return;
  const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent == std::ssize(bytes)) return;
  if (sent < 0 && !WouldBlock()) return Close(std::nullopt);
  SetUnsent(std::string(bytes.substr(std::max<ssize_t>(sent, 0))));
  event_del(readable_.get());
  event_add(writable_.get(), nullptr);
}

void Connection::SetUnsent(std::string bytes) {
  state_.stats.buffered_bytes.Add(static_cast<double>(std::ssize(bytes) - std::ssize(unsent_)));
  unsent_.swap(bytes);
  if (!unsent_.empty() && !blocked_since_) blocked_since_ = state_.now;
}

void Connection::OnWritable() {
  if (!unsent_.empty()) {
    const std::string bytes = unsent_;
    SetUnsent({});
    Write(bytes);
    if (closed() || !unsent_.empty()) return;
    blocked_since_.reset();
    event_add(readable_.get(), nullptr);
  }
  Flush();
}

size_t Connection::held_bytes() const {
  return unsent_.size() + (session_ != nullptr ? session_->calls().held_bytes() : 0);
}

Duration Connection::LongestWaitForPeer() const {
  if (session_ == nullptr || !session_->greeted()) return state_.now - opened_;
  return std::max(session_->calls().LongestWaitForPeer(),
                  state_.now - blocked_since_.value_or(state_.now));
}

void Connection::OnTimer() {
  const Duration wait = LongestWaitForPeer();
  const Duration silence = state_.now - last_heard_;
  if (std::max(wait, silence - kKeepalive) > worker_.peer_timeout()) return Close(kTimedOut);
  if (session_ != nullptr) {
    if (silence > kKeepalive && !std::exchange(pinged_, true)) session_->Ping();
    if (wait > kPatienceWhenCrowded && session_->calls().granted_bytes() > 0 &&
        worker_.IsShortOfRoom()) {
      GiveUpMemory();
    }
  }
  if (state_.now >= retire_at_) Retire();
  if (retired_ && !closed()) CheckRetirement();
  Flush();
  if (!closed()) SetTimer();
}

void Connection::SetTimer() {
  // Time limits are kept to within a quarter.
  Duration delay = std::min<Duration>(1s, worker_.peer_timeout() / 4);
  delay = std::min(delay, retired_ ? kLongRoundTrip / 4 : retire_at_ - state_.now);
  const timeval time = absl::ToTimeval(absl::FromChrono(std::max<Duration>(delay, 1ms)));
  event_add(timer_.get(), &time);
}

void Connection::AnnounceNotServing() {
  if (session_ != nullptr) session_->AnnounceNotServing();
  Flush();
}

void Connection::Retire() {
  if (closed() || retired_) return;
  if (session_ == nullptr) return Close(std::nullopt);
  retired_ = state_.now;
  session_->AskToLeave();
  SetTimer();
  Flush();
}

void Connection::CheckRetirement() {
  const Duration retired_for = state_.now - *retired_;
  if (retired_for > kLongRoundTrip) session_->StopTakingCalls();
  if (!done_ && session_->done() && unsent_.empty()) done_ = state_.now;
  if (done_ && state_.now - *done_ > kLongRoundTrip) return Close(std::nullopt);
  if (retired_for > kRetirementGrace && !worker_.draining()) Close(kTimedOut);
}

void Connection::GiveUpMemory() {
  const size_t before = held_bytes();
  if (session_ != nullptr) session_->RefuseWaitingCalls();
  Flush();
  if (held_bytes() > before / 2) Close(kHoarding);
}

void Connection::Close(std::optional<Drop> cause) {
  if (closed()) return;
  if (cause) state_.stats.drops[*cause].Add();
  readable_.reset();
  writable_.reset();
  timer_.reset();
  session_.reset();
  tls_.reset();
  SetUnsent({});
  socket_ = Descriptor();
  worker_.Forget(*this);
}

}  // namespace adrank
