// An ad server's side of adrank: rank with a fallback, then bill a click whose dwell comes late.
//
//   adrank-client dns:///127.0.0.1:50051 examples/service_config.json
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>

#include "adrank/v1/ad_service.grpc.pb.h"

namespace {

namespace api = adrank::v1;
using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

struct Ad {
  double ecpi() const { return static_cast<double>(bid_micros) * click_probability; }

  std::string ad_id;
  int64_t bid_micros;
  double click_probability;
};

struct Impression {
  Ad ad;
  int64_t price_micros;
  std::string billing_token;
};

// Round-robins over the healthy replicas behind `target`, and retries on another.
std::shared_ptr<grpc::Channel> Connect(const std::string& target, const std::string& config_path) {
  std::ifstream config(config_path);
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON({std::istreambuf_iterator<char>(config), {}});
  // In production, these are grpc::SslCredentials with a client certificate.
  auto channel = grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
  // Connect now, or the first impression would spend its deadline on that.
  channel->WaitForConnected(Clock::now() + 2s);
  return channel;
}

std::optional<Impression> SecondPrice(std::vector<Ad> ads) {
  if (ads.empty()) return std::nullopt;
  std::ranges::sort(ads, std::greater(), &Ad::ecpi);
  const int64_t price =
      ads.size() > 1 ? std::llround(ads[1].ecpi() / ads[0].click_probability) : ads[0].bid_micros;
  return Impression{ads[0], std::min(price, ads[0].bid_micros), ""};
}

std::optional<Impression> Rank(api::AdService::Stub& stub, const std::string& request_id,
                               const std::string& app_id, const std::vector<Ad>& ads) {
  api::RankRequest request;
  request.set_request_id(request_id);
  request.set_app_id(app_id);
  for (const Ad& ad : ads) {
    request.add_ad_ids(ad.ad_id);
    request.add_bids_micros(ad.bid_micros);
    request.add_click_probabilities(ad.click_probability);
  }
  grpc::ClientContext context;
  context.set_deadline(Clock::now() + 50ms);  // Rank is on the page's critical path.
  api::RankResponse response;
  if (const grpc::Status status = stub.Rank(&context, request, &response); !status.ok()) {
    std::cout << "Rank failed (code " << status.error_code()
              << "), so this is a plain second-price auction\n";
    return SecondPrice(ads);
  }
  if (response.winners().empty()) return std::nullopt;
  const api::Winner& winner = response.winners(0);
  return Impression{ads[winner.index()], winner.price_micros(), response.billing_token()};
}

// Empty if the click was not charged. Queue it and try again: never guess at money.
std::optional<int64_t> Bill(api::AdService::Stub& stub, const std::string& app_id,
                            Impression& shown, std::optional<int64_t> dwell_ms) {
  api::BillRequest request;
  api::Click& click = *request.add_clicks();
  click.set_app_id(app_id);
  click.set_cpc_micros(shown.price_micros);
  click.set_billing_token(shown.billing_token);
  if (dwell_ms) click.set_dwell_ms(*dwell_ms);
  grpc::ClientContext context;
  context.set_deadline(Clock::now() + 2s);
  api::BillResponse response;
  if (!stub.Bill(&context, request, &response).ok() || response.charges(0).has_error())
    return std::nullopt;
  // After a fallback there was no token. This one keeps later calls on the same terms.
  shown.billing_token = response.charges(0).billing_token();
  return response.charges(0).charge_micros();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  api::AdService::Stub stub(Connect(argv[1], argv[2]));
  std::optional<Impression> shown =
      Rank(stub, "request-1", "news", {{"a1", 500'000, 0.02}, {"a2", 510'000, 0.02}});
  if (!shown) return 0;
  std::cout << "Showing " << shown->ad.ad_id << " at " << shown->price_micros
            << " micros a click\n";

  // The ledger has one entry per click, which is what keeps a click from being charged twice.
  std::map<std::string, int64_t> ledger = {
      {"click-1", shown->price_micros}};  // Reserved at the click.
  for (const std::optional<int64_t> dwell_ms : {std::optional<int64_t>(), {900}}) {
    const std::optional<int64_t> charge = Bill(stub, "news", *shown, dwell_ms);
    if (!charge) {
      std::cout << "Bill failed, so the price stays reserved\n";
      break;
    }
    ledger["click-1"] = *charge;
    std::cout << (dwell_ms ? "Dwell came late, 900 ms" : "No dwell in time") << ": charged "
              << *charge << (dwell_ms ? " instead\n" : "\n");
  }
}
