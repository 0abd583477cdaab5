// The data port: AdService on completion queues, with health and reflection.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "core/base/status.h"
#include "server/process/options.h"
#include "server/transport/health_service.h"
#include "server/transport/worker.h"

namespace adrank {

// Process-wide settings. Call it before any other use of gRPC.
void InitGrpc();

// Starts `server` from `builder` on `address`, and returns the port.
absl::StatusOr<int> Listen(grpc::ServerBuilder& builder, const std::string& address,
                           std::shared_ptr<grpc::ServerCredentials> credentials,
                           std::unique_ptr<grpc::Server>& server);

class Transport {
 public:
  // Makes one of the two handlers of a worker. Indexes run from 0 to HandlerCount.
  using HandlerFactory = std::function<std::unique_ptr<Handler>(size_t index)>;
  static size_t HandlerCount(const TransportOptions& options) { return 2 * options.workers; }

  ~Transport() { Shutdown(std::chrono::seconds(0)); }

  // Returns the port.
  absl::StatusOr<int> Start(const TransportOptions& options,
                            std::shared_ptr<grpc::ServerCredentials> credentials,
                            const HandlerFactory& make_handler);

  // Tells health checkers to go elsewhere. Calls are still answered.
  void SetNotServing() { health_.SetNotServing(); }

  // Takes no more calls, and cancels those that have not ended within `drain`.
  void Shutdown(std::chrono::duration<double> drain);

  // By worker.
  std::vector<double> BusySeconds() const;

 private:
  RawAdService service_;
  std::vector<std::unique_ptr<Worker>> workers_;
  HealthService health_;
  std::unique_ptr<grpc::Server> server_;
  bool running_ = false;
};

}  // namespace adrank
