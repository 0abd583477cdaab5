#include "bench/load_generator.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>

#include "server/transport/owned.h"

namespace adrank {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr size_t kBufferBytes = 256 << 10;

Clock::duration FromSeconds(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

// What the connections of one Traffic share.
struct Tally {
  const Traffic& traffic;
  size_t frames_used = 0;
  int64_t scheduled = 0;
  LoadResult result = {};
};

class Client {
 public:
  explicit Client(Tally& tally) : tally_(tally) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_session* session = nullptr;
    nghttp2_session_client_new(&session, callbacks, this);
    session_.reset(session);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1 << 24};
    nghttp2_submit_settings(session, 0, &window, 1);
    nghttp2_session_set_local_window_size(session, 0, 0, 1 << 30);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  bool Connect(int port, int poller) {
    sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    epoll_event event = {EPOLLIN, {.ptr = this}};
    return connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
           epoll_ctl(poller, EPOLL_CTL_ADD, socket_.get(), &event) == 0;
  }

  void Start(Clock::time_point due) { waiting_.push_back(due); }
  bool idle() const { return calls_.empty() && waiting_.empty(); }

  // Without a rate, `fill` keeps the calls in flight at their number.
  void Send(Clock::time_point now, bool fill) {
    const Traffic& traffic = tally_.traffic;
    if (fill && traffic.rate == 0) {
      while (std::ssize(calls_) + std::ssize(waiting_) < traffic.in_flight) Start(now);
    }
    if (traffic.timeout_ms > 0) GiveUp(now - timeout());
    const uint32_t streams = nghttp2_session_get_remote_settings(
        session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    for (; !waiting_.empty() && calls_.size() < streams; waiting_.pop_front()) {
      Submit(waiting_.front(), now);
    }
    const uint8_t* data = nullptr;
    for (ssize_t size = 0; output_.size() < kBufferBytes &&
                           (size = nghttp2_session_mem_send(session_.get(), &data)) > 0;) {
      output_.append(reinterpret_cast<const char*>(data), size);
    }
    if (output_.empty()) return;
    output_.erase(0, std::max<ssize_t>(0, send(socket_.get(), output_.data(), output_.size(),
                                               MSG_DONTWAIT | MSG_NOSIGNAL)));
  }

  bool Receive(std::span<uint8_t> buffer) {
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    return size < 0
               ? errno == EAGAIN
               : size > 0 && nghttp2_session_mem_recv(session_.get(), buffer.data(), size) == size;
  }

 private:
  struct Call {
    std::string_view unsent;
    Clock::time_point due;
    bool ok = false;
    bool given_up = false;
  };

  Clock::duration timeout() const { return FromSeconds(tally_.traffic.timeout_ms / 1000); }

  void GiveUp(Clock::time_point due_before) {
    for (; !waiting_.empty() && waiting_.front() <= due_before; waiting_.pop_front()) {
      ++tally_.result.unsent;
    }
    for (auto& [stream, call] : calls_) {
      if (call.due > due_before) break;
      if (!std::exchange(call.given_up, true)) {
        nghttp2_submit_rst_stream(session_.get(), 0, stream, NGHTTP2_CANCEL);
      }
    }
  }

  void Submit(Clock::time_point due, Clock::time_point now) {
    const auto header = [](std::string_view name, std::string_view value) {
      const auto bytes = [](std::string_view text) {
        return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
      };
      return nghttp2_nv{bytes(name), bytes(value), name.size(), value.size(), 0};
    };
    const Traffic& traffic = tally_.traffic;
    const bool timed = traffic.timeout_ms > 0;
    // A real call has spent a varying part of its time by now, so the text is seldom the same.
    const auto left = std::chrono::ceil<std::chrono::microseconds>(due + timeout() - now).count();
    const std::string left_text =
        timed ? fmt::format("{}u", std::max<int64_t>(1, left - tally_.frames_used % 97)) : "";
    const std::array headers = {header(":method", "POST"),
                                header(":scheme", "http"),
                                header(":path", traffic.path),
                                header(":authority", "localhost"),
                                header("content-type", "application/grpc"),
                                header("te", "trailers"),
                                header("grpc-timeout", left_text)};
    const nghttp2_data_provider body = {{}, ReadBody};
    const int32_t stream = nghttp2_submit_request(session_.get(), nullptr, headers.data(),
                                                  headers.size() - (timed ? 0 : 1), &body, nullptr);
    calls_[stream] = {traffic.frames[tally_.frames_used++ % traffic.frames.size()], due};
  }

  static ssize_t ReadBody(nghttp2_session*, int32_t stream, uint8_t* buffer, size_t length,
                          uint32_t* flags, nghttp2_data_source*, void* self) {
    std::string_view& unsent = static_cast<Client*>(self)->calls_[stream].unsent;
    length = unsent.copy(reinterpret_cast<char*>(buffer), length);
    unsent.remove_prefix(length);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(length);
  }

  static int OnHeader(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name, size_t,
                      const uint8_t* value, size_t, uint8_t, void* self) {
    if (std::strcmp(reinterpret_cast<const char*>(name), "grpc-status") == 0) {
      static_cast<Client*>(self)->calls_[frame->hd.stream_id].ok = value[0] == '0';
    }
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t stream, uint32_t, void* self) {
    Client& client = *static_cast<Client*>(self);
    const Call call = client.calls_.extract(stream).mapped();
    const Clock::duration latency = Clock::now() - call.due;
    const bool late = client.tally_.traffic.timeout_ms > 0 && latency > client.timeout();
    if (call.ok && !late) {
      client.tally_.result.latencies_us.push_back(1e6 * Seconds(latency).count());
    } else {
      ++client.tally_.result.failed;
    }
    return 0;
  }

  Tally& tally_;
  const Descriptor socket_{socket(AF_INET, SOCK_STREAM, 0)};
  Owned<nghttp2_session, nghttp2_session_del> session_;
  std::deque<Clock::time_point> waiting_;
  std::map<int32_t, Call> calls_;
  std::string output_;
};

struct Group {
  explicit Group(const Traffic& traffic) : tally{traffic} {
    for (int i = 0; i < traffic.connections; ++i) clients.emplace_back(tally);
  }

  // Hands the calls that are due to the connections in turn.
  void StartDueCalls(Clock::time_point start, Clock::time_point now) {
    for (const double rate = tally.traffic.rate; rate > 0; ++tally.scheduled) {
      const Clock::time_point due =
          start + FromSeconds(static_cast<double>(tally.scheduled) / rate);
      if (due > now) return;
      Client& client = clients[tally.scheduled % clients.size()];
      client.Start(due);
    }
  }

  Tally tally;
  std::deque<Client> clients;
};

}  // namespace

std::string GrpcFrame(const std::string& message) {
  const uint32_t length = htonl(message.size());
  return std::string(1, 0)
      .append(reinterpret_cast<const char*>(&length), sizeof(length))
      .append(message);
}

absl::StatusOr<LoadResult> GenerateLoad(int port, double seconds,
                                        std::span<const Traffic> traffic) {
  const Descriptor poller(epoll_create1(0));
  std::deque<Group> groups(traffic.begin(), traffic.end());
  for (Group& group : groups) {
    for (Client& client : group.clients) {
      if (!client.Connect(port, poller.get())) return Invalid("cannot connect to port {}", port);
    }
  }

  // It never sleeps, so that waking up is no part of a latency. The settings are exchanged first.
  const Clock::time_point start = Clock::now() + std::chrono::milliseconds(20);
  const Clock::time_point end = start + FromSeconds(seconds);
  std::vector<uint8_t> input(kBufferBytes);
  std::array<epoll_event, 64> events = {};
  for (bool busy = true; busy;) {
    const Clock::time_point now = Clock::now();
    if (now > end + std::chrono::seconds(30)) return Invalid("the server stopped answering");
    const bool running = now >= start && now < end;
    busy = now < end;
    for (Group& group : groups) {
      if (running) group.StartDueCalls(start, now);
      for (Client& client : group.clients) {
        client.Send(now, running);
        busy |= !client.idle();
      }
    }
    const int ready = epoll_wait(poller.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
      Client& client = *static_cast<Client*>(event.data.ptr);
      if (!client.Receive(input)) return Invalid("a connection closed");
      client.Send(Clock::now(), running);
    }
  }
  LoadResult& result = groups.front().tally.result;
  result.seconds = Seconds(Clock::now() - start).count();
  return std::move(result);
}

}  // namespace adrank
