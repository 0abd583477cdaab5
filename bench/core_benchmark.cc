// core by itself, and the snapshot and counters against their usual counterparts.
#include <benchmark/benchmark.h>
#include <prometheus/histogram.h>

#include <atomic>
#include <map>

#include "bench/workload.h"
#include "core/base/snapshot_cell.h"
#include "core/bill/biller.h"
#include "core/service/ranker.h"
#include "server/transport/port_stats.h"

namespace adrank {
namespace {

Snapshot SnapshotWith(const Workload& workload, bool keyed = false) {
  static std::map<std::array<bool, 3>, Snapshot> snapshots;
  Snapshot& snapshot = snapshots[{workload.string_ids, workload.in_context, keyed}];
  if (snapshot.model == nullptr) {
    snapshot.model = std::make_shared<IndexedModel>(
        workload.Model(), keyed ? *TokenCodec::FromKeys(std::string(32, 'k')) : TokenCodec());
  }
  return snapshot;
}

enum Extra : uint8_t { kNothing, kExplain, kWinnerTokens, kSignedWinnerTokens };

void Rank(benchmark::State& state, Workload workload, v1::RankRule rule, double tau, int slots,
          Extra extra = kNothing) {
  workload.size = static_cast<int>(state.range(0));
  v1::RankRequest settings;
  settings.set_rule(rule);
  settings.set_tau(tau);
  settings.set_slot_count(slots);
  settings.set_hide_price_micros(3'000'000);
  settings.set_explain(extra == kExplain);
  settings.set_winner_tokens(extra >= kWinnerTokens);
  std::mt19937_64 random(1);
  std::vector<v1::RankRequest> requests(20'000 / workload.size);
  for (v1::RankRequest& request : requests) request = workload.Rank(random, settings);
  const Snapshot snapshot = SnapshotWith(workload, extra == kSignedWinnerTokens);
  Ranker ranker;
  v1::RankResponse response;
  for (size_t i = 0; state.KeepRunning(); ++i) {
    response.Clear();
    if (!ranker.Rank(snapshot, requests[i % requests.size()], response).ok())
      state.SkipWithError("Rank failed");
  }
}

#define ADRANK_BENCHMARK_RANK(name, ...) \
  BENCHMARK_CAPTURE(Rank, name, __VA_ARGS__)->Arg(10)->Arg(100)->Arg(1000)->Arg(10'000)
ADRANK_BENCHMARK_RANK(bounded_loss, Workload(), v1::BOUNDED_LOSS, 0.05, 1);
ADRANK_BENCHMARK_RANK(string_ids, Workload{.string_ids = true}, v1::BOUNDED_LOSS, 0.05, 1);
ADRANK_BENCHMARK_RANK(max_revenue, Workload(), v1::MAX_REVENUE, 0.05, 1);
ADRANK_BENCHMARK_RANK(quality_discounted, Workload(), v1::QUALITY_DISCOUNTED, 0.05, 1);
ADRANK_BENCHMARK_RANK(hide_priced, Workload(), v1::HIDE_PRICED, 0.2, 1);
ADRANK_BENCHMARK_RANK(widest_band, Workload(), v1::BOUNDED_LOSS, 0.99, 1);
ADRANK_BENCHMARK_RANK(equal_bids, Workload{.equal_bids = true}, v1::MAX_REVENUE, 0.05, 1);
ADRANK_BENCHMARK_RANK(ten_slots, Workload(), v1::BOUNDED_LOSS, 0.05, 10);
ADRANK_BENCHMARK_RANK(hundred_slots_widest_band, Workload(), v1::BOUNDED_LOSS, 0.99, 100);
ADRANK_BENCHMARK_RANK(ten_new_ads, Workload{.new_ads = 10}, v1::BOUNDED_LOSS, 0.05, 1);
ADRANK_BENCHMARK_RANK(mixed_demand, Workload{.mixed_demand = true}, v1::BOUNDED_LOSS, 0.05, 1);
ADRANK_BENCHMARK_RANK(in_context, Workload{.in_context = true}, v1::BOUNDED_LOSS, 0.05, 1);
ADRANK_BENCHMARK_RANK(hide_priced_in_context, Workload{.in_context = true}, v1::HIDE_PRICED, 0.2,
                      1);
ADRANK_BENCHMARK_RANK(explain, Workload(), v1::BOUNDED_LOSS, 0.05, 1, kExplain);
ADRANK_BENCHMARK_RANK(winner_tokens, Workload(), v1::BOUNDED_LOSS, 0.05, 1, kWinnerTokens);
ADRANK_BENCHMARK_RANK(signed_winner_tokens, Workload(), v1::BOUNDED_LOSS, 0.05, 1,
                      kSignedWinnerTokens);

void Bill(benchmark::State& state, Extra extra) {
  std::mt19937_64 random(1);
  v1::BillRequest request = Workload{.size = 1000}.Bill(random);
  const Snapshot snapshot = SnapshotWith({}, extra == kSignedWinnerTokens);
  for (v1::Click& click : *request.mutable_clicks()) {
    v1::RankRequest auction = Workload().Rank(random);
    auction.set_winner_tokens(true);
    v1::RankResponse response;
    if (extra == kNothing || !Ranker().Rank(snapshot, auction, response).ok()) continue;
    click.clear_app_id();
    click.clear_cpc_micros();
    click.set_billing_token(response.winners(0).billing_token());
  }
  Biller biller;
  v1::Charge charge;
  for (int i = 0; state.KeepRunning(); i = (i + 1) % request.clicks_size()) {
    charge.Clear();
    if (!biller.Bill(snapshot, "", request.clicks(i), charge).ok())
      state.SkipWithError("Bill failed");
  }
}
BENCHMARK_CAPTURE(Bill, app_token, kNothing);
BENCHMARK_CAPTURE(Bill, winner_token, kWinnerTokens);
BENCHMARK_CAPTURE(Bill, signed_winner_token, kSignedWinnerTokens);

void ReadAndCount(benchmark::State& state) {
  static SnapshotCell<int64_t> cell(std::make_unique<int64_t>(3000), 2);
  DurationHistogram histogram;
  while (state.KeepRunning()) {
    histogram.Add(std::chrono::nanoseconds(*cell.Read(state.thread_index())));
  }
  benchmark::DoNotOptimize(histogram);
}
BENCHMARK(ReadAndCount)->Threads(1)->Threads(2);

void ReadAndCountAsUsual(benchmark::State& state) {
  static std::atomic<std::shared_ptr<const double>> cell = std::make_shared<const double>(3000);
  constexpr auto& kBounds = DurationHistogram::kBoundsNs;
  static prometheus::Histogram histogram({kBounds.begin(), kBounds.end()});
  while (state.KeepRunning()) histogram.Observe(*cell.load());
}
BENCHMARK(ReadAndCountAsUsual)->Threads(1)->Threads(2);

}  // namespace
}  // namespace adrank
