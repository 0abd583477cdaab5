// adrank.v1.AdminService on a server of its own.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "adrank/v1/admin_service.grpc.pb.h"
#include "core/base/status.h"
#include "server/reload/refresher.h"

namespace adrank {

class AdminService final : public v1::AdminService::Service {
 public:
  // With a `token_file`, every call must carry its content as "authorization: Bearer ...". The file
  // is read at each call, so a new token needs no restart.
  AdminService(Refresher& refresher, std::string token_file, int worker_count);
  ~AdminService() override;

  // Returns the port. The gRPC library runs it on threads of its own.
  absl::StatusOr<int> Start(const std::string& address,
                            std::shared_ptr<grpc::ServerCredentials> credentials);

  grpc::Status ReloadModel(grpc::ServerContext* context, const v1::ReloadModelRequest* request,
                           v1::ReloadModelResponse* response) override;
  grpc::Status RollbackModel(grpc::ServerContext* context, const v1::RollbackModelRequest* request,
                             v1::RollbackModelResponse* response) override;
  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override;

 private:
  bool Authorized(const grpc::ServerContext& context) const;

  Refresher& refresher_;
  const std::string token_file_;
  const int worker_count_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace adrank
