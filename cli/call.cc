#include <absl/strings/str_split.h>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "cli/request_flags.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace adrank {
namespace {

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
  return response;
}

// The response as JSON, with the ad's id beside each position in the request. Protobuf prints each
// field on a line of its own, and no string can hold a line break.
std::string WithAdIds(const v1::RankRequest& request, const v1::RankResponse& response) {
  std::string json;
  const std::vector<std::string> lines =
      absl::StrSplit(ToJson(response, true), '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    for (const auto& [position_key, id_key] :
         {std::pair<std::string_view, const char*>(R"("index": )", "ad_id"),
          {R"("rival_index": )", "rival_ad_id"}}) {
      if (!Trim(line).starts_with(position_key)) continue;
      const size_t indent = line.find('"');
      const int i = std::stoi(line.substr(indent + position_key.size()));
      if (i >= std::max(request.ad_ids_size(), request.numeric_ad_ids_size())) continue;
      json += fmt::format(
          "{:{}}\"{}\": {},\n", "", indent, id_key,
          JsonString(request.ad_ids().empty() ? std::to_string(request.numeric_ad_ids(i))
                                              : request.ad_ids(i)));
    }
    json += line + '\n';
  }
  return json;
}

// What `call rank` and `call bill` have in common.
struct CallFlags {
  void AddTo(Command command) {
    command.Flag("--json", [] {}, "Print the result as JSON, as this command always does");
    connection.AddTo(command, false);
  }

  Connection connection;
  std::string source;
};

void AddRank(Command call) {
  struct Flags : CallFlags {
    v1::RankRequest fields;
    std::vector<std::string> ads;
    bool numeric_ids = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = call.Subcommand("rank", "Run one auction");
  command.Add("request", flags->source,
              "A RankRequest as JSON, a file of it, or -. The options below add to it");
  command.Add("--ad", flags->ads, "A candidate, such as a1,500000,0.02. " + CandidateSyntax())
      .Shown("AD");
  command.Flag("--numeric-ids", flags->numeric_ids, "Send the ids of --ad as numbers");
  AddFieldOptions(command, flags->fields);
  flags->AddTo(command);
  command.Run([flags] {
    if (flags->source.empty() && flags->ads.empty())
      return Invalid("give a request as JSON, or candidates with --ad");
    v1::RankRequest request;
    ADRANK_RETURN_IF_ERROR(ReadRequest(flags->source, request));
    request.MergeFrom(flags->fields);
    ADRANK_RETURN_IF_ERROR(AddCandidates(flags->ads, flags->numeric_ids, request));
    ADRANK_ASSIGN_OR_RETURN(const v1::RankResponse response,
                            CallData(flags->connection, request, &v1::AdService::Stub::Rank));
    Print(WithAdIds(request, response));
    return absl::OkStatus();
  });
}

void AddBill(Command call) {
  struct Flags : CallFlags {
    v1::BillRequest fields;
    v1::Click click;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = call.Subcommand("bill", "Charge clicks");
  command.Add("request", flags->source,
              "A BillRequest as JSON, a file of it, or -. The options below add a click");
  AddFieldOptions(command, flags->click);
  AddFieldOptions(command, flags->fields);
  flags->AddTo(command);
  command.Run([flags] {
    v1::BillRequest request;
    ADRANK_RETURN_IF_ERROR(ReadRequest(flags->source, request));
    request.MergeFrom(flags->fields);
    if (flags->click.ByteSizeLong() > 0) *request.add_clicks() = flags->click;
    if (request.clicks().empty()) {
      return Invalid(
          "give a request as JSON, or a click with --billing-token or with --app and --cpc-micros");
    }
    ADRANK_ASSIGN_OR_RETURN(const v1::BillResponse response,
                            CallData(flags->connection, request, &v1::AdService::Stub::Bill));
    Print(ToJson(response, true));
    const auto failed = std::ranges::find_if(response.charges(), &v1::Charge::has_error);
    return failed == response.charges().end()
               ? absl::OkStatus()
               : Invalid("a click was not charged: {}", Printable(failed->error().message()));
  });
}

}  // namespace

void AddCall(Command program) {
  Command call = program.Subcommand("call", "Call a running server");
  AddRank(call);
  AddBill(call);
  AddAdminCalls(call);
}

}  // namespace adrank
