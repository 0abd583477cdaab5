#include "server/transport/transport.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>

#include <cstdlib>

#include "core/model/limits.h"

namespace adrank {

void InitGrpc() {
  // The default. Under any other, the workers would not poll for the admin port.
  setenv("GRPC_POLL_STRATEGY", "epoll1", 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  // Debian builds Abseil with this debugging aid on, and gRPC locks several times a call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // It would log a line for each request with a string that is not UTF-8. The caller is told.
  google::protobuf::SetLogHandler(nullptr);
#endif
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

absl::StatusOr<int> Listen(grpc::ServerBuilder& builder, const std::string& address,
                           std::shared_ptr<grpc::ServerCredentials> credentials,
                           std::unique_ptr<grpc::Server>& server) {
  // Otherwise a second server silently takes a share of the first one's connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  int port = 0;
  builder.AddListeningPort(address, std::move(credentials), &port);
  server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError(fmt::format(
        "cannot listen on {}: the port is in use, or the address is not this machine's", address));
  }
  return port;
}

absl::StatusOr<int> Transport::Start(const TransportOptions& options,
                                     std::shared_ptr<grpc::ServerCredentials> credentials,
                                     const HandlerFactory& make_handler) {
  grpc::ServerBuilder builder;
  builder.RegisterService(&service_);
  builder.RegisterService(health_.service());
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Responses are never compressed, so each call can skip that filter.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_COMPRESSION, 0);
  // Calls beyond the cap wait, and expire, in the client, where they cost this process nothing.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, options.max_streams);
  // A client looks for new replicas only when a connection ends.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                             static_cast<int>(options.max_connection_age_seconds * 1000));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 30'000);
  // Find dead peers, and let clients do the same without being cut off for pinging.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  for (int i = 0; i < options.workers; ++i) {
    workers_.push_back(std::make_unique<Worker>(service_, builder.AddCompletionQueue(),
                                                make_handler(2 * i), make_handler(2 * i + 1)));
  }
  ADRANK_ASSIGN_OR_RETURN(const int port,
                          Listen(builder, options.listen, std::move(credentials), server_));
  health_.Start(workers_.front()->queue());
  for (const auto& worker : workers_) worker->Start();
  running_ = true;
  return port;
}

void Transport::Shutdown(std::chrono::duration<double> drain) {
  if (!std::exchange(running_, false)) return;
  // An open Watch would hold the drain to its deadline.
  health_.EndWatches();
  server_->Shutdown(std::chrono::system_clock::now() +
                    std::chrono::duration_cast<std::chrono::nanoseconds>(drain));
  for (const auto& worker : workers_) {
    worker->Stop([&] {
      if (worker == workers_.front()) health_.Stop();
    });
  }
}

std::vector<double> Transport::BusySeconds() const {
  std::vector<double> seconds;
  seconds.reserve(workers_.size());
  for (const auto& worker : workers_) seconds.push_back(worker->BusySeconds());
  return seconds;
}

}  // namespace adrank
