// The metrics port: a few pages over HTTP, for Prometheus and for probes.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "core/base/status.h"

struct bufferevent;
struct event_base;
struct evhttp;
struct evhttp_request;

namespace adrank {

struct HttpReply {
  bool ok = true;  // The status is 200 or 503.
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// One event loop on a thread of its own, so no connection waits for another. Each connection gets
// one reply. When there are too many the oldest is closed, so that idle ones cannot keep a probe
// out or use up the process's descriptors.
class HttpPort {
 public:
  // By path. They are called on the port's thread.
  using Pages = std::map<std::string, std::function<HttpReply()>, std::less<>>;

  HttpPort();
  HttpPort(const HttpPort&) = delete;
  HttpPort& operator=(const HttpPort&) = delete;
  ~HttpPort();

  // Binds host:port, and returns the port. Connections wait until Start.
  absl::StatusOr<int> Listen(const std::string& address);

  // What `pages` use must last until Stop, or the destructor.
  void Start(Pages pages);

  // Closes the port and its connections.
  void Stop();

 private:
  bufferevent* NewConnection();
  void Answer(evhttp_request* request) const;

  std::unique_ptr<event_base, void (*)(event_base*)> loop_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  Pages pages_;
  std::deque<bufferevent*> connections_;  // Oldest first. Each holds a reference.
  std::jthread thread_;
};

}  // namespace adrank
