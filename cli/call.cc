#include <absl/strings/str_split.h>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "cli/connection.h"
#include "cli/output.h"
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
  Print(ToJson(response, true));
  return response;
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
  Command call = program.Subcommand("call", "Call a running server");
  AddRank(call);
  AddBill(call);
  AddAdminCalls(call);
}

}  // namespace adrank
