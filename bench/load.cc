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
  LoadOptions load;
  std::string rpc = "rank";
  std::string settings = "{}";
  std::string model_out;
  std::string frame_out;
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
  for (int i = 0; i < 64; ++i) *batch.add_requests() = flags.workload.Rank(random, settings);
  return batch.SerializeAsString();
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
  std::vector<std::string> frames;
  for (size_t bytes = 0; bytes < (16 << 20) && frames.size() < 10'000;
       bytes += frames.back().size()) {
    frames.push_back(GrpcFrame(NextMessage(flags, settings, random)));
  }
  if (!flags.frame_out.empty()) return WriteFile(flags.frame_out, frames.front());

  flags.load.path = flags.rpc == "stock"  ? "/adrank.bench.StockService/Rank"
                    : flags.rpc == "bill" ? "/adrank.v1.AdService/Bill"
                    : flags.rpc == "rank" ? "/adrank.v1.AdService/Rank"
                                          : "/adrank.v1.AdService/RankBatch";
  const double cpu_before = CpuMicroseconds(flags.process);
  ADRANK_ASSIGN_OR_RETURN(const LoadResult result, GenerateLoad(flags.load, frames));
  const double cpu = CpuMicroseconds(flags.process) - cpu_before;
  const std::vector<double>& latencies = result.latencies_us;
  if (result.errors > 0 || latencies.empty())
    return Invalid("{} calls failed and {} succeeded", result.errors, latencies.size());
  const auto calls = static_cast<double>(latencies.size());
  fmt::print(R"({{"cpu_us": {}, "per_second": {}, "p50_us": {}, "p99_us": {}, "max_us": {}}})"
             "\n",
             cpu / calls, calls / result.seconds, Quantile(latencies, 0.5),
             Quantile(latencies, 0.99), Quantile(latencies, 1));
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  using namespace adrank;
  Flags flags;
  return RunProgram("load", "Loads a server on loopback.", argc, argv, [&](Command command) {
    command.Add("--port", flags.load.port, "The server's port on 127.0.0.1");
    command.Add("--pid", flags.process, "Its process, for the CPU time");
    command.Add("--seconds", flags.load.seconds, "How long").Range(0.01, 300);
    command.Add("--in-flight", flags.load.in_flight, "Calls at a time").Range(1, 100'000);
    command.Add("--rate", flags.load.rate, "Calls a second instead, whatever the answers do")
        .Range(0, 1e6);
    command.Add("--rpc", flags.rpc, "What to call; a batch has 64 auctions")
        .Among({"rank", "batch", "bill", "stock"});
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
