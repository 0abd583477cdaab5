#include <unistd.h>

#include <future>

#include "adrank/v1/admin_service.grpc.pb.h"
#include "cli/connection.h"
#include "cli/report/admin_text.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"

namespace adrank {
namespace {

using Admin = v1::AdminService::Stub;
template <typename Request, typename Response>
using Method = grpc::Status (Admin::*)(grpc::ClientContext*, const Request&, Response*);

struct AdminFlags {
  void AddTo(Command command) {
    format.AddTo(command);
    connection.AddTo(command, true);
  }

  Connection connection;
  ResultFormat format;
};

template <typename Request, typename Response>
absl::StatusOr<Response> CallReplica(const Connection& connection,
                                     const Connection::Replica& replica, const Request& request,
                                     Method<Request, Response> method) {
  grpc::ClientContext context;
  ADRANK_RETURN_IF_ERROR(connection.Prepare(context));
  Request sent;
  sent.CopyFrom(request);
  if constexpr (requires { sent.expire_time_ms(); }) {
    sent.set_expire_time_ms(
        std::chrono::floor<std::chrono::milliseconds>(context.deadline().time_since_epoch())
            .count());
  }
  Response response;
  Admin stub(replica.channel);
  const grpc::Status status = (stub.*method)(&context, sent, &response);
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
    return CallFailure(absl::StatusCode::kUnimplemented,
                       replica.address +
                           " is the wrong port: it has no admin service. Give the server's "
                           "--admin-listen address, which is port 50052 by default");
  }
  ADRANK_RETURN_IF_ERROR(FromGrpc(replica.address, status));
  return response;
}

// The reply as an object that opens with the field "address".
std::string ReplyJson(const std::string& address, const google::protobuf::Message& reply) {
  return "{\n \"address\": " + JsonString(address) + "," + ToJson(reply, true).substr(1);
}

// Calls all replicas at once, so that one that hangs or fails holds up no other.
template <typename Request, typename Response>
absl::Status CallAdmins(const AdminFlags& flags, const Request& request,
                        Method<Request, Response> method) {
  ADRANK_ASSIGN_OR_RETURN(const auto replicas, flags.connection.Open(true));
  std::vector<std::future<absl::StatusOr<Response>>> calls;
  calls.reserve(replicas.size());
  for (const Connection::Replica& replica : replicas) {
    calls.push_back(std::async(std::launch::async, [&] {
      return CallReplica(flags.connection, replica, request, method);
    }));
  }
  Replies<Response> replies;
  std::string errors;
  for (size_t i = 0; i < calls.size(); ++i) {
    const absl::StatusOr<Response> reply = calls[i].get();
    if (reply.ok()) {
      replies.emplace_back(replicas[i].address, *reply);
    } else if (replicas.size() == 1) {
      return reply.status();
    } else {
      errors += "\n  " + MessageOf(reply.status());
    }
  }
  if (flags.format.json() || isatty(STDOUT_FILENO) == 0) {
    for (const auto& [address, reply] : replies) Print(ReplyJson(address, reply));
  } else if (!replies.empty()) {
    Print(RepliesText(replies));
  }
  if (errors.empty()) return absl::OkStatus();
  return CallFailure(absl::StatusCode::kUnavailable,
                     fmt::format("{} of {} replicas failed:{}", replicas.size() - replies.size(),
                                 replicas.size(), errors));
}

void AddReload(Command call) {
  struct Flags : AdminFlags {
    bool validate_only = false;
    bool end_rollback = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = call.Subcommand("reload", "Make servers read their files again");
  command.Flag("--validate-only", flags->validate_only, "Only check the files");
  command
      .Flag("--end-rollback", flags->end_rollback,
            "Serve the model in the file, even if `call rollback` left it")
      .Excludes("--validate-only");
  flags->AddTo(command);
  command.Run([flags] {
    v1::ReloadModelRequest request;
    request.set_validate_only(flags->validate_only);
    request.set_end_rollback(flags->end_rollback);
    return CallAdmins(*flags, request, &Admin::ReloadModel);
  });
}

void AddRollback(Command call) {
  struct Flags : AdminFlags {
    v1::RollbackModelRequest request;
  };
  const auto flags = std::make_shared<Flags>();
  Command command =
      call.Subcommand("rollback", "Make servers return to their previous model at once");
  command.Add("--model-version", *flags->request.mutable_model_version(),
              "The model to return to. A server that is on it already stays there");
  flags->AddTo(command);
  command.Run([flags] { return CallAdmins(*flags, flags->request, &Admin::RollbackModel); });
}

void AddStatus(Command call) {
  const auto flags = std::make_shared<AdminFlags>();
  Command command = call.Subcommand("status", "Ask servers what they serve");
  flags->AddTo(command);
  command.Run([flags] { return CallAdmins(*flags, v1::GetStatusRequest(), &Admin::GetStatus); });
}

}  // namespace

void AddAdminCalls(Command call) {
  for (const auto add : {AddReload, AddRollback, AddStatus}) add(call);
}

}  // namespace adrank
