#include "server/telemetry/http_port.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>

#include "server/endpoint/address.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

// Far more than the scrapers and probes of one replica.
constexpr size_t kMaxConnections = 32;
constexpr int kTimeoutSeconds = 10;
constexpr int kMaxHeaderBytes = 16 << 10;
// How soon the loop notices a stop, and how long it pauses when it is out of descriptors.
constexpr timeval kTick = {0, 100'000};

// evhttp tells nobody that it is done with a connection, but it takes its callbacks away.
bool Finished(bufferevent* connection) {
  bufferevent_event_cb on_event = nullptr;
  bufferevent_getcb(connection, nullptr, nullptr, &on_event, nullptr);
  return on_event == nullptr;
}

void ReleaseFinished(std::deque<bufferevent*>& connections) {
  std::erase_if(connections, [](bufferevent* connection) {
    if (!Finished(connection)) return false;
    bufferevent_decref(connection);
    return true;
  });
}

}  // namespace

HttpPort::HttpPort()
    : loop_(event_base_new(), event_base_free), http_(evhttp_new(loop_.get()), evhttp_free) {
  event_set_log_callback([](int, const char* text) { spdlog::warn("libevent: {}", text); });
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http_.get(), kTimeoutSeconds);
  evhttp_set_max_headers_size(http_.get(), kMaxHeaderBytes);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_bevcb(
      http_.get(),
      [](event_base*, void* self) { return static_cast<HttpPort*>(self)->NewConnection(); }, this);
  evhttp_set_gencb(
      http_.get(),
      [](evhttp_request* request, void* self) { static_cast<HttpPort*>(self)->Answer(request); },
      this);
}

HttpPort::~HttpPort() { Stop(); }

void HttpPort::Stop() {
  thread_ = {};
  http_.reset();
  ReleaseFinished(connections_);
}

absl::StatusOr<int> HttpPort::Listen(const std::string& address) {
  ADRANK_ASSIGN_OR_RETURN(const Address name, Address::Parse(address));
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Address> numeric, name.Resolve());
  int port = name.port;
  bool bound = false;
  // A name such as localhost may have an address in a family that this machine lacks.
  for (const Address& one : numeric) {
    evhttp_bound_socket* socket =
        evhttp_bind_socket_with_handle(http_.get(), one.host.c_str(), port);
    if (socket == nullptr && errno == EADDRINUSE) {
      bound = false;
      break;
    }
    if (socket == nullptr) continue;
    bound = true;
    evconnlistener_set_error_cb(
        evhttp_bound_socket_get_listener(socket), [](evconnlistener*, void*) {
          std::this_thread::sleep_for(std::chrono::microseconds(kTick.tv_usec));
        });
    sockaddr_in6 local = {};  // The port lies at the same place in both families.
    socklen_t size = sizeof(local);
    getsockname(evhttp_bound_socket_get_fd(socket), reinterpret_cast<sockaddr*>(&local), &size);
    port = ntohs(local.sin6_port);
  }
  if (bound) return port;
  return absl::UnavailableError(fmt::format("cannot listen on {} for metrics", address));
}

void HttpPort::Start(Pages pages) {
  pages_ = std::move(pages);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    NameThread("metrics");
    const std::unique_ptr<event, void (*)(event*)> tick(
        event_new(loop_.get(), -1, EV_PERSIST, [](int, int16_t, void*) {}, nullptr), event_free);
    event_add(tick.get(), &kTick);
    while (!stop.stop_requested()) {
      event_base_loop(loop_.get(), EVLOOP_ONCE);
      ReleaseFinished(connections_);
    }
  });
}

bufferevent* HttpPort::NewConnection() {
  ReleaseFinished(connections_);
  if (connections_.size() >= kMaxConnections) {
    bufferevent_trigger_event(connections_.front(), BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
  }
  bufferevent* connection = bufferevent_socket_new(loop_.get(), -1, BEV_OPT_CLOSE_ON_FREE);
  bufferevent_incref(connection);
  return connections_.emplace_back(connection);
}

void HttpPort::Answer(evhttp_request* request) const {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const auto page = pages_.find(path != nullptr ? path : "");
  if (page == pages_.end()) {
    evhttp_send_error(request, HTTP_NOTFOUND, nullptr);
    return;
  }
  const HttpReply reply = page->second();
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", reply.content_type.c_str());
  evhttp_add_header(headers, "Connection", "close");
  if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
    evbuffer_add(evhttp_request_get_output_buffer(request), reply.body.data(), reply.body.size());
  }
  evhttp_send_reply(request, reply.ok ? HTTP_OK : HTTP_SERVUNAVAIL, nullptr, nullptr);
}

}  // namespace adrank
