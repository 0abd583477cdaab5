#include "bench/load_generator.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <unordered_map>

namespace adrank {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class Client {
 public:
  Client(const LoadOptions& options, std::span<const std::string> frames)
      : options_(options), frames_(frames) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1 << 24};
    nghttp2_submit_settings(session_, 0, &window, 1);
    nghttp2_session_set_local_window_size(session_, 0, 0, 1 << 30);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    nghttp2_session_del(session_);
    close(socket_);
  }

  absl::StatusOr<LoadResult> Run() {
    sockaddr_in address = {AF_INET, htons(options_.port), {htonl(INADDR_LOOPBACK)}, {}};
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0)
      return Invalid("cannot connect to port {}", options_.port);

    // It never sleeps, so that waking up is no part of a latency.
    const Clock::time_point start = Clock::now() + std::chrono::milliseconds(20);
    const auto after = [&](double seconds) {
      return start + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
    };
    for (auto now = Clock::now(); now < after(options_.seconds) || !calls_.empty();
         now = Clock::now()) {
      if (now > after(options_.seconds + 30)) return Invalid("the server stopped answering");
      while (now >= start && now < after(options_.seconds)) {
        const Clock::time_point due =
            options_.rate > 0 ? after(static_cast<double>(sent_) / options_.rate) : now;
        if (options_.rate > 0 ? due > now : std::ssize(calls_) >= options_.in_flight) break;
        Submit(due);
      }
      if (!Exchange()) return Invalid("the connection closed");
    }
    result_.seconds = std::max(options_.seconds, Seconds(Clock::now() - start).count());
    return std::move(result_);
  }

 private:
  struct Call {
    std::string_view unsent;
    Clock::time_point due;
    bool ok = false;
  };

  void Submit(Clock::time_point due) {
    const auto header = [](std::string_view name, std::string_view value) {
      const auto bytes = [](std::string_view text) {
        return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
      };
      return nghttp2_nv{bytes(name), bytes(value), name.size(), value.size(), 0};
    };
    const std::array headers = {header(":method", "POST"),
                                header(":scheme", "http"),
                                header(":path", options_.path),
                                header(":authority", "localhost"),
                                header("content-type", "application/grpc"),
                                header("te", "trailers")};
    const nghttp2_data_provider body = {{}, ReadBody};
    const int32_t stream =
        nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr);
    calls_[stream] = {frames_[sent_++ % frames_.size()], due};
  }

  bool Exchange() {
    const uint8_t* data = nullptr;
    for (ssize_t size = 0;
         output_.size() < (1 << 18) && (size = nghttp2_session_mem_send(session_, &data)) > 0;) {
      output_.append(reinterpret_cast<const char*>(data), size);
    }
    if (!output_.empty())
      output_.erase(0, std::max<ssize_t>(0, send(socket_, output_.data(), output_.size(),
                                                 MSG_DONTWAIT | MSG_NOSIGNAL)));
    const ssize_t size = recv(socket_, input_.data(), input_.size(), MSG_DONTWAIT);
    return size < 0 ? errno == EAGAIN
                    : size > 0 && nghttp2_session_mem_recv(session_, input_.data(), size) == size;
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
    if (std::strcmp(reinterpret_cast<const char*>(name), "grpc-status") == 0)
      static_cast<Client*>(self)->calls_[frame->hd.stream_id].ok = value[0] == '0';
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t stream, uint32_t, void* self) {
    Client& client = *static_cast<Client*>(self);
    const Call call = client.calls_.extract(stream).mapped();
    if (call.ok)
      client.result_.latencies_us.push_back(1e6 * Seconds(Clock::now() - call.due).count());
    client.result_.errors += call.ok ? 0 : 1;
    return 0;
  }

  const LoadOptions& options_;
  const std::span<const std::string> frames_;
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  nghttp2_session* session_ = nullptr;
  std::unordered_map<int32_t, Call> calls_;
  size_t sent_ = 0;
  std::string output_;
  std::vector<uint8_t> input_ = std::vector<uint8_t>(1 << 18);
  LoadResult result_;
};

}  // namespace

std::string GrpcFrame(const std::string& message) {
  const uint32_t length = htonl(message.size());
  return std::string(1, 0)
      .append(reinterpret_cast<const char*>(&length), sizeof(length))
      .append(message);
}

absl::StatusOr<LoadResult> GenerateLoad(const LoadOptions& options,
                                        std::span<const std::string> frames) {
  return Client(options, frames).Run();
}

}  // namespace adrank
