// What the servers that run on the gRPC library have in common.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "core/base/status.h"

namespace adrank {

// Process-wide settings. Call it before any other use of gRPC.
void InitGrpc();

// Starts `server` from `builder` on `address`, and returns the port.
absl::StatusOr<int> Listen(grpc::ServerBuilder& builder, const std::string& address,
                           std::shared_ptr<grpc::ServerCredentials> credentials,
                           std::unique_ptr<grpc::Server>& server);

}  // namespace adrank
