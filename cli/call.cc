#include <absl/strings/str_split.h>

#include <nlohmann/json.hpp>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "adrank/v1/admin_service.grpc.pb.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace adrank {
namespace {

absl::Status FromGrpc(const std::string& address, const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return Invalid("{}: {}: {}", address,
                 absl::StatusCodeToString(static_cast<absl::StatusCode>(status.error_code())),
                 Printable(status.error_message()));
}

// JSON itself, a file of it, or - for standard input.
absl::Status ReadRequest(const std::string& source, google::protobuf::Message& request) {
  if (source.empty()) return absl::OkStatus();
  if (Trim(source).starts_with('{')) return At("the request", ParseJson(source, request));
  ADRANK_ASSIGN_OR_RETURN(const std::string json, ReadFile(source == "-" ? "/dev/stdin" : source));
  return At(source, ParseJson(json, request));
}

template <typename Request, typename Response>
absl::StatusOr<Response> CallData(const Connection& connection, const Request& request,
                                  grpc::Status (v1::AdService::Stub::*method)(grpc::ClientContext*,
                                                                              const Request&,
                                                                              Response*)) {
  ADRANK_ASSIGN_OR_RETURN(const auto replicas, connection.Open(false));
  grpc::ClientContext context;
  ADRANK_RETURN_IF_ERROR(connection.Prepare(context));
  Response response;
  v1::AdService::Stub stub(replicas.front().channel);
  ADRANK_RETURN_IF_ERROR(
      FromGrpc(replicas.front().address, (stub.*method)(&context, request, &response)));
  Print(ToJson(response, true));
  return response;
}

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

absl::Status AddCandidate(const std::string& text, v1::RankRequest& request) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  const uint64_t bid =
      parts.size() == 3 ? ParseNumericId(parts[1]).value_or(UINT64_MAX) : UINT64_MAX;
  if (bid > INT64_MAX || !ParseNumber(parts[2]))
    return Invalid("--ad {} is not ID,BID_MICROS,P_CLICK, such as a1,500000,0.02", Quoted(text));
  request.add_ad_ids(parts[0]);
  request.add_bids_micros(static_cast<int64_t>(bid));
  request.add_click_probabilities(ParseNumber(parts[2]).value_or(0));
  return absl::OkStatus();
}

void AddRank(Command call) {
  struct Flags {
    Connection connection;
    std::string json;
    std::vector<std::string> ads;
    std::string app_id;
    std::optional<double> tau;
    bool explain = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = call.Subcommand("rank", "Run one auction");
  command.Add("request", flags->json,
              "A RankRequest as JSON, a file of it, or -. The options below add to it");
  command.Add("--app", flags->app_id, "The app");
  command.Add("--ad", flags->ads, "A candidate").Shown("ID,BID_MICROS,P_CLICK");
  command
      .Custom(
          "--tau",
          [flags](const std::string& text) {
            flags->tau = ParseNumber(text);
            return flags->tau ? absl::OkStatus() : Invalid("{} is not a number", Quoted(text));
          },
          "The share of eCPI that may be given up")
      .Shown("FLOAT");
  command.Flag("--explain", flags->explain, "Say why each candidate lost, and what set the price");
  flags->connection.AddTo(command, false);
  command.Run([flags] {
    if (flags->json.empty() && flags->ads.empty())
      return Invalid("give a request as JSON, or candidates with --ad");
    v1::RankRequest request;
    ADRANK_RETURN_IF_ERROR(ReadRequest(flags->json, request));
    for (const std::string& ad : flags->ads) ADRANK_RETURN_IF_ERROR(AddCandidate(ad, request));
    if (!flags->app_id.empty()) request.set_app_id(flags->app_id);
    if (flags->tau) request.set_tau(*flags->tau);
    if (flags->explain) request.set_explain(true);
    return CallData(flags->connection, request, &v1::AdService::Stub::Rank).status();
  });
}

void AddBill(Command call) {
  struct Flags {
    Connection connection;
    std::string json;
    v1::Click click;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = call.Subcommand("bill", "Charge clicks");
  const auto add_number = [&](const std::string& name, void (v1::Click::*set)(int64_t),
                              const std::string& help) {
    return command
        .Custom(
            name,
            [flags, set](const std::string& text) {
              const uint64_t number = ParseNumericId(text).value_or(UINT64_MAX);
              (flags->click.*set)(static_cast<int64_t>(number));
              return number <= INT64_MAX ? absl::OkStatus()
                                         : Invalid("{} is not a whole number", Quoted(text));
            },
            help)
        .Shown("INT")
        .Needs("--app");
  };
  command.Add("request", flags->json,
              "A BillRequest as JSON, a file of it, or -. The options below add a click");
  command.Add("--app", *flags->click.mutable_app_id(), "The app");
  add_number("--cpc-micros", &v1::Click::set_cpc_micros, "The price that Rank gave");
  add_number("--dwell-ms", &v1::Click::set_dwell_ms, "The dwell, if it was measured");
  command.Add("--billing-token", *flags->click.mutable_billing_token(), "The token that Rank gave")
      .Needs("--app");
  flags->connection.AddTo(command, false);
  command.Run([flags] {
    v1::BillRequest request;
    ADRANK_RETURN_IF_ERROR(ReadRequest(flags->json, request));
    if (!flags->click.app_id().empty()) *request.add_clicks() = flags->click;
    if (request.clicks().empty())
      return Invalid("give a request as JSON, or a click with --app and --cpc-micros");
    ADRANK_ASSIGN_OR_RETURN(const v1::BillResponse response,
                            CallData(flags->connection, request, &v1::AdService::Stub::Bill));
    const auto failed = std::ranges::find_if(response.charges(), &v1::Charge::has_error);
    return failed == response.charges().end()
               ? absl::OkStatus()
               : Invalid("a click was not charged: {}", Printable(failed->error().message()));
  });
}

}  // namespace

void AddCall(Command program) {
  using Admin = v1::AdminService::Stub;
  Command call = program.Subcommand("call", "Call a running server");
  AddRank(call);
  AddBill(call);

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
