// The native port with all its threads and none of the gRPC library's, so that ThreadSanitizer can
// run it.
#include <gtest/gtest.h>

#include <future>
#include <random>

#include "bench/load_generator.h"
#include "bench/workload.h"
#include "server/transport/data_port.h"
#include "tests/support/served_model.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using namespace std::chrono_literals;

Traffic Ranks() {
  std::mt19937_64 random(1);
  return {.path = "/adrank.v1.AdService/Rank",
          .frames = {GrpcFrame(Workload().Rank(random).SerializeAsString())},
          .in_flight = 1};
}

Traffic LargeBills() {
  std::mt19937_64 random(1);
  return {.path = "/adrank.v1.AdService/Bill",
          .frames = {GrpcFrame(Workload{.size = 2000}.Bill(random).SerializeAsString())},
          .in_flight = 1};
}

// Runs each kind for `seconds`, and for longer if a slow machine got no call in.
LoadResult Load(const DataPort& port, double seconds, const std::vector<Traffic>& traffic) {
  while (true) {
    LoadResult result = ValueOf(GenerateLoad(port.port(), seconds, traffic));
    if (!result.latencies_us.empty() || result.failed > 0) return result;
  }
}

// A Bill gives way until a Rank has been answered, so one that blocked the worker would never end.
class WaitingHandler final : public Handler {
 public:
  WaitingHandler(std::atomic<bool>& billing, bool& ranked) : billing_(billing), ranked_(ranked) {}

  absl::Status Handle(Rpc rpc, std::string_view, std::string&, GiveWay give_way) override {
    ranked_ |= rpc == kRank;
    billing_ = true;
    billing_.notify_all();
    while (!ranked_) ADRANK_RETURN_IF_ERROR(give_way());
    return absl::OkStatus();
  }

 private:
  std::atomic<bool>& billing_;
  bool& ranked_;
};

TEST(NativePort, AnswersANewConnectionsRankInTheMidstOfALargeBillOnTheSameWorker) {
  const Tls plaintext({});
  std::atomic<bool> billing = false;
  bool ranked = false;
  const auto port = ValueOf(OpenNativePort({.listen = "127.0.0.1:0"}, plaintext, [&](size_t) {
    return std::make_unique<WaitingHandler>(billing, ranked);
  }));
  auto bills = std::async(std::launch::async, [&] { return Load(*port, 0.05, {LargeBills()}); });
  billing.wait(false);
  EXPECT_EQ(Load(*port, 0.05, {Ranks()}).failed, 0);
  EXPECT_EQ(bills.get().failed, 0);
}

TEST(NativePort, ServesThroughReloadsAndScrapesAndStopsUnderLoad) {
  constexpr int kWorkers = 3;
  const Tls plaintext({});
  ServedModel model(kWorkers);
  const auto port = ValueOf(
      OpenNativePort({.listen = "127.0.0.1:0", .workers = kWorkers}, plaintext, model.handlers()));
  std::atomic<double> answered = 0;
  const std::jthread observer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(2ms)) {
      model.Reload();
      double count = 0;
      for (const PortStats& stats : port->stats()) count += stats.calls[kRank].codes[0].value();
      answered = count;
      EXPECT_EQ(port->BusySeconds().size(), port->Silences().size());
    }
  });
  std::vector traffic = {Ranks(), LargeBills(), LargeBills()};
  traffic[0].connections = 8;
  traffic[2].timeout_ms = 1;
  for (int round = 0; round < 5; ++round) EXPECT_EQ(Load(*port, 0.1, traffic).failed, 0);

  const double before = answered;
  auto cut_off = std::async(std::launch::async, GenerateLoad, port->port(), 60, traffic);
  while (answered < before + 1000) std::this_thread::sleep_for(1ms);
  port->SetNotServing();
  port->Shutdown(10ms);
  cut_off.wait();
  for (const PortStats& stats : port->stats()) {
    EXPECT_GT(stats.accepted.value(), 0);
    EXPECT_EQ(stats.connections.value(), 0);
    EXPECT_EQ(stats.buffered_bytes.value(), 0);
  }
}

}  // namespace
}  // namespace adrank
