// The usual gRPC server: the synchronous API, a message per candidate, a shared_ptr behind a mutex,
// and a prometheus-cpp histogram. It calls the same core as adrank-server, and has the same
// allocator, and no deadlock detection. It has the same cap on streams too: without one, it can
// start a thread for every waiting call and never catch up.
#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>
#include <prometheus/histogram.h>

#include <mutex>

#include "cli/flags/command.h"
#include "core/model/model_file.h"
#include "core/service/ranker.h"
#include "stock.grpc.pb.h"

namespace adrank {
namespace {

class StockService final : public bench::StockService::Service {
 public:
  explicit StockService(std::shared_ptr<const Snapshot> snapshot)
      : snapshot_(std::move(snapshot)) {}

  grpc::Status Rank(grpc::ServerContext*, const bench::StockRankRequest* request,
                    v1::RankResponse* response) override {
    const auto start = std::chrono::steady_clock::now();
    const size_t count = request->candidates_size();
    std::vector<const std::string*> ids;
    std::vector<uint64_t> numeric_ids;
    std::vector<int64_t> bids;
    std::vector<double> probabilities;
    ids.reserve(count);
    numeric_ids.reserve(count);
    bids.reserve(count);
    probabilities.reserve(count);
    for (const bench::StockCandidate& candidate : request->candidates()) {
      if (candidate.ad_id().empty()) {
        numeric_ids.push_back(candidate.numeric_ad_id());
      } else {
        ids.push_back(&candidate.ad_id());
      }
      bids.push_back(candidate.bid_micros());
      probabilities.push_back(candidate.click_probability());
    }
    v1::RankRequest header;
    header.set_request_id(request->request_id());
    header.set_app_id(request->app_id());
    thread_local Ranker ranker;
    const absl::Status status =
        ranker.Rank(*Current(), header, {ids, numeric_ids, bids, probabilities, {}}, *response);
    latency_.Observe(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
  }

 private:
  std::shared_ptr<const Snapshot> Current() {
    const std::lock_guard lock(mutex_);
    return snapshot_;
  }

  std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
  prometheus::Histogram latency_{
      {1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 1e-2, 1e-1}};
};

absl::Status Serve(const std::string& model_path) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(model_path));
  StockService service(
      std::make_shared<Snapshot>(std::make_shared<IndexedModel>(model, TokenCodec())));
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 128)
                          .RegisterService(&service)
                          .BuildAndStart();
  fmt::print(stderr, "ready: data=127.0.0.1:{}\n", port);
  server->Wait();
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  std::string model;
  return adrank::RunProgram("stock-server", "The usual gRPC server, as a baseline.", argc, argv,
                            [&](adrank::Command command) {
                              command.Add("--model", model, "The model file").Required();
                              command.Run([&] { return adrank::Serve(model); });
                            });
}
