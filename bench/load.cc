// Loads one server for a bounded time, and prints its CPU time per call and the latencies as JSON.
#include <ctime>

#include "bench/load_generator.h"
#include "bench/workload.h"
#include "cli/flags/command.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/model/model_file.h"
#include "models/stats/inference.h"
#include "stock.pb.h"

namespace adrank {
namespace {

struct Flags {
  Workload workload;
  Traffic traffic;
  int port = 0;
  double seconds = 1;
  int auctions = 64;
  std::string rpc = "rank";
  std::string settings = "{}";
  std::string model_out;
  std::string frame_out;
  std::vector<std::string> beside;
  int process = 0;
};

bench::StockRankRequest ToStock(const v1::RankRequest& request) {
  bench::StockRankRequest stock;
  stock.set_request_id(request.request_id());
  stock.set_app_id(request.app_id());
  for (int i = 0; i < request.bids_micros_size(); ++i) {
    bench::StockCandidate& candidate = *stock.add_candidates();
    if (request.ad_ids().empty()) {
      candidate.set_numeric_ad_id(request.numeric_ad_ids(i));
    } else {
      candidate.set_ad_id(request.ad_ids(i));
    }
    candidate.set_bid_micros(request.bids_micros(i));
    candidate.set_click_probability(request.click_probabilities(i));
  }
  return stock;
}

std::string NextMessage(const Flags& flags, const v1::RankRequest& settings,
                        std::mt19937_64& random) {
  if (flags.rpc == "bill") return flags.workload.Bill(random).SerializeAsString();
  if (flags.rpc == "stock") return ToStock(flags.workload.Rank(random)).SerializeAsString();
  if (flags.rpc == "rank") return flags.workload.Rank(random, settings).SerializeAsString();
  v1::RankBatchRequest batch;
  for (int i = 0; i < flags.auctions; ++i)
    *batch.add_requests() = flags.workload.Rank(random, settings);
  return batch.SerializeAsString();
}

std::string PathOf(const std::string& rpc) {
  return rpc == "stock"  ? "/adrank.bench.StockService/Rank"
         : rpc == "bill" ? "/adrank.v1.AdService/Bill"
         : rpc == "rank" ? "/adrank.v1.AdService/Rank"
                         : "/adrank.v1.AdService/RankBatch";
}

double CpuMicroseconds(int process) {
  clockid_t clock = {};
  timespec used = {};
  clock_getcpuclockid(process, &clock);
  clock_gettime(clock, &used);
  return 1e6 * static_cast<double>(used.tv_sec) + 1e-3 * static_cast<double>(used.tv_nsec);
}

absl::Status Run(Flags& flags) {
  if (!flags.model_out.empty()) {
    v1::Model model = flags.workload.Model();
    return WriteModel(flags.model_out, model);
  }
  v1::RankRequest settings;
  ADRANK_RETURN_IF_ERROR(ParseJson(flags.settings, settings));
  // Enough different requests that their ads do not stay in the server's cache.
  std::mt19937_64 random(std::random_device{}());
  std::vector<Traffic> traffic = {flags.traffic};
  traffic.front().path = PathOf(flags.rpc);
  std::vector<std::string>& frames = traffic.front().frames;
  for (size_t bytes = 0; bytes < (16 << 20) && frames.size() < 10'000;
       bytes += frames.back().size()) {
    frames.push_back(GrpcFrame(NextMessage(flags, settings, random)));
  }
  if (!flags.frame_out.empty()) return WriteFile(flags.frame_out, frames.front());

  if (!flags.beside.empty()) {
    if (flags.beside.size() != 2) return Invalid("--beside takes an RPC and a file");
    ADRANK_ASSIGN_OR_RETURN(const std::string frame, ReadFile(flags.beside[1]));
    traffic.push_back({.path = PathOf(flags.beside[0]), .frames = {frame}, .in_flight = 2});
  }
  const double cpu_before = CpuMicroseconds(flags.process);
  ADRANK_ASSIGN_OR_RETURN(LoadResult result, GenerateLoad(flags.port, flags.seconds, traffic));
  const double cpu = CpuMicroseconds(flags.process) - cpu_before;
  std::vector<double>& latencies = result.latencies_us;
  const auto calls = static_cast<double>(latencies.size());
  // Only a call with a deadline has a good reason to fail.
  if (flags.traffic.timeout_ms == 0 && (result.failed > 0 || latencies.empty())) {
    return Invalid("{} calls failed and {} succeeded", result.failed, latencies.size());
  }
  if (latencies.empty()) latencies.push_back(0);
  fmt::print(R"({{"cpu_us": {}, "per_second": {}, "p50_us": {}, "p99_us": {}, "max_us": {}, )"
             R"("answered": {}, "failed": {}, "unsent": {}}})"
             "\n",
             cpu / std::max(calls, 1.0), calls / result.seconds, Quantile(latencies, 0.5),
             Quantile(latencies, 0.99), Quantile(latencies, 1), calls, result.failed,
             result.unsent);
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  using namespace adrank;
  Flags flags;
  return RunProgram("load", "Loads a server on loopback.", argc, argv, [&](Command command) {
    command.Add("--port", flags.port, "The server's port on 127.0.0.1");
    command.Add("--pid", flags.process, "Its process, for the CPU time");
    command.Add("--seconds", flags.seconds, "How long").Range(0.01, 300);
    command.Add("--connections", flags.traffic.connections, "Connections").Range(1, 5000);
    command.Add("--in-flight", flags.traffic.in_flight, "Calls at a time on each")
        .Range(1, 100'000);
    command.Add("--rate", flags.traffic.rate, "Calls a second instead, whatever the answers do")
        .Range(0, 1e6);
    command.Add("--timeout-ms", flags.traffic.timeout_ms, "The deadline of each call")
        .Range(0, 6e4);
    command.Add("--beside", flags.beside, "An RPC and a frame to send back to back, unmeasured");
    command.Add("--auctions", flags.auctions, "Auctions in a batch");
    command.Add("--rpc", flags.rpc, "What to call").Among({"rank", "batch", "bill", "stock"});
    command.Add("--size", flags.workload.size, "Candidates or clicks");
    command.Add("--ads", flags.workload.ads, "Ads in the model");
    command.Add("--apps", flags.workload.apps, "Apps in the model");
    command.Add("--new-ads", flags.workload.new_ads, "Candidates that the model lacks");
    command.Add("--settings", flags.settings, "Further fields of each RankRequest, as JSON");
    command.Flag("--string-ids", flags.workload.string_ids, "Use ad_ids");
    command.Flag("--equal-bids", flags.workload.equal_bids, "Give all candidates one eCPI");
    command.Add("--write-model", flags.model_out, "Only write the model");
    command.Add("--write-frame", flags.frame_out, "Only write one request, for h2load");
    command.Run([&] { return Run(flags); });
  });
}
