#include <nlohmann/json.hpp>

#include "adrank/v1/admin_service.grpc.pb.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/base/json.h"

namespace adrank {
namespace {

// Goes on past a replica that fails, so that the others agree.
template <typename Request, typename Response>
absl::Status CallAdmins(const Connection& connection, const Request& request,
                        grpc::Status (v1::AdminService::Stub::*method)(grpc::ClientContext*,
                                                                       const Request&, Response*)) {
  ADRANK_ASSIGN_OR_RETURN(const auto replicas, connection.Open(true));
  std::string errors;
  int failed = 0;
  for (const Connection::Replica& replica : replicas) {
    grpc::ClientContext context;
    ADRANK_RETURN_IF_ERROR(connection.Prepare(context));
    Response response;
    v1::AdminService::Stub stub(replica.channel);
    if (const absl::Status status =
            FromGrpc(replica.address, (stub.*method)(&context, request, &response));
        !status.ok()) {
      if (replicas.size() == 1) return status;
      errors += "\n  " + MessageOf(status);
      ++failed;
      continue;
    }
    nlohmann::ordered_json reply = {{"address", replica.address}};
    reply.update(nlohmann::ordered_json::parse(ToJson(response, true)));
    Print(reply.dump(1) + "\n");
  }
  return failed == 0 ? absl::OkStatus()
                     : Invalid("{} of {} replicas failed:{}", failed, replicas.size(), errors);
}

}  // namespace

void AddAdminCalls(Command call) {
  using Admin = v1::AdminService::Stub;
  const auto connection = std::make_shared<Connection>();
  const auto validate_only = std::make_shared<bool>();
  Command reload = call.Subcommand("reload", "Make servers read their files again");
  reload.Flag("--validate-only", *validate_only, "Only check the files");
  connection->AddTo(reload, true);
  reload.Run([=] {
    v1::ReloadModelRequest request;
    request.set_validate_only(*validate_only);
    return CallAdmins(*connection, request, &Admin::ReloadModel);
  });

  Command rollback = call.Subcommand(
      "rollback", "Make servers return to their previous model, until its file changes");
  connection->AddTo(rollback, true);
  rollback.Run(
      [=] { return CallAdmins(*connection, v1::RollbackModelRequest(), &Admin::RollbackModel); });

  Command status = call.Subcommand("status", "Ask servers what they serve");
  connection->AddTo(status, true);
  status.Run([=] { return CallAdmins(*connection, v1::GetStatusRequest(), &Admin::GetStatus); });
}

}  // namespace adrank
