#include "server/transport/library_server.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/message_lite.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <spdlog/spdlog.h>

#include "core/base/text.h"
#include "server/transport/listener.h"

namespace adrank {

void InitGrpc() {
  // Debian builds Abseil with this debugging aid on, and gRPC locks several times a call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // The later Protobuf and gRPC log through Abseil, and have neither of these two functions.
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // It would log a line for each request with a string that is not UTF-8. The caller is told.
  google::protobuf::SetLogHandler(nullptr);
  // Our log never blocks, and standard error can.
  gpr_set_log_function(
      [](gpr_log_func_args* line) { spdlog::warn("gRPC: {}", Printable(line->message)); });
#endif
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

absl::StatusOr<int> Listen(grpc::ServerBuilder& builder, const std::string& address,
                           std::shared_ptr<grpc::ServerCredentials> credentials,
                           std::unique_ptr<grpc::Server>& server) {
  ADRANK_ASSIGN_OR_RETURN(const Address parsed, Address::Parse(address));
  // Without these two, a second server would silently take the first one's connections.
  if (parsed.is_unix()) ADRANK_RETURN_IF_ERROR(ClearSocketPath(parsed));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  int port = 0;
  builder.AddListeningPort(parsed.ToString(), std::move(credentials), &port);
  server = builder.BuildAndStart();
  if (server == nullptr) {
    return CannotListen(parsed, "the port is in use, or the address is not this machine's");
  }
  return port;
}

}  // namespace adrank
