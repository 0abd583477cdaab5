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

// $1 for a thousand impressions. Without a floor, a weak rival can set a price of almost nothing.
constexpr int64_t kFloorCpmMicros = 1'000'000;

struct Ad {
  // What one micro of bid is expected to cost per impression.
  double ecpi_per_micro() const { return bid_type == api::CPM ? 0.001 : click_probability; }
  double ecpi() const { return static_cast<double>(bid_micros) * ecpi_per_micro(); }

  std::string ad_id;
  api::BidType bid_type;  // CPC or CPM.
  int64_t bid_micros;
  double click_probability;
};

struct Impression {
  Ad ad;
  int64_t price_micros;
  std::string billing_token;  // Empty after a fallback.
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
  constexpr double kFloor = kFloorCpmMicros / 1000.0;
  std::erase_if(ads, [](const Ad& ad) { return ad.ecpi() < kFloor; });
  if (ads.empty()) return std::nullopt;
  std::ranges::sort(ads, std::greater(), &Ad::ecpi);
  const double rival = ads.size() > 1 ? ads[1].ecpi() : kFloor;
  const auto price = static_cast<int64_t>(std::ceil(rival / ads[0].ecpi_per_micro()));
  return Impression{ads[0], std::min(price, ads[0].bid_micros), ""};
}

std::optional<Impression> Rank(api::AdService::Stub& stub, const std::string& request_id,
                               const std::string& app_id, const std::vector<Ad>& ads) {
  api::RankRequest request;
  request.set_request_id(request_id);
  request.set_app_id(app_id);
  request.set_floor_cpm_micros(kFloorCpmMicros);
  request.set_winner_tokens(true);
  for (const Ad& ad : ads) {
    request.add_ad_ids(ad.ad_id);
    request.add_bid_types(ad.bid_type);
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
  return Impression{ads[winner.index()], winner.price_micros(), winner.billing_token()};
}

// Empty if the click was not charged. Queue it and try again: never guess at money.
std::optional<int64_t> Bill(api::AdService::Stub& stub, const std::string& app_id,
                            Impression& shown, std::optional<int64_t> dwell_ms) {
  api::BillRequest request;
  api::Click& click = *request.add_clicks();
  // With a winner's token, Bill needs neither the app nor the price. After a fallback it does.
  click.set_app_id(app_id);
  click.set_cpc_micros(shown.ad.bid_type == api::CPC ? shown.price_micros : 0);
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
  std::optional<Impression> shown = Rank(stub, "request-1", "news",
                                         {{"a1", api::CPC, 500'000, 0.02},
                                          {"a2", api::CPC, 510'000, 0.02},
                                          {"a3", api::CPM, 3'000'000, 0}});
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
