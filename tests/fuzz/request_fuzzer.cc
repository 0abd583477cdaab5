// The server's handler on any bytes, as each RPC, with its promises about money checked.
#include "core/base/file.h"
#include "server/reload/load_model.h"
#include "server/transport/ad_handler.h"

namespace adrank {
namespace {

void Require(bool promise) {
  if (!promise) std::abort();
}

void Check(const v1::RankRequest& request, const v1::RankResponse& response) {
  for (const v1::Winner& winner : response.winners()) {
    Require(winner.price_micros() >= 1 &&
            winner.price_micros() <= request.bids_micros(static_cast<int>(winner.index())));
  }
}

void Check(const v1::RankBatchRequest& request, const v1::RankBatchResponse& response) {
  Require(response.responses_size() == request.requests_size());
  for (int i = 0; i < request.requests_size(); ++i)
    Check(request.requests(i), response.responses(i));
}

void Check(const v1::BillRequest& request, const v1::BillResponse& response) {
  Require(response.charges_size() == request.clicks_size());
  for (int i = 0; i < request.clicks_size(); ++i) {
    const v1::Charge& charge = response.charges(i);
    const int64_t most = charge.has_error() ? 0 : request.clicks(i).cpc_micros();
    Require(charge.charge_micros() >= 0 && charge.charge_micros() <= most);
  }
}

class Target {
 public:
  template <typename Request, typename Response>
  void Call(Rpc rpc, const grpc::Slice& bytes) {
    // In two pieces, as a request may come off the network.
    const std::array pieces = {bytes.sub(0, bytes.size() / 2),
                               bytes.sub(bytes.size() / 2, bytes.size())};
    grpc::ByteBuffer payload(pieces.data(), pieces.size());
    if (!handler_.Handle(rpc, payload, [] {}).ok()) return;
    Request request;
    Response response;
    Require(request.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size())));
    Require(ParsePayload(payload, response, [] {}).ok());
    Check(request, response);
  }

 private:
  std::unique_ptr<Serving> Load() {
    const FileContents file = {{*ReadFile(ADRANK_SOURCE_DIR "/tests/data/model-v1.bin")}};
    auto serving = std::make_unique<Serving>();
    serving->model = *adrank::LoadModel(file, TokenCodec(), app_names_);
    serving->snapshot.model = serving->model->index;
    return serving;
  }

  SeriesNames app_names_{"", 10};
  ServingCell cell_{Load(), 1};
  WorkerStats stats_{1, app_names_.capacity()};
  AdHandler handler_{cell_, 0, stats_, nullptr};
};

}  // namespace
}  // namespace adrank

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  static Target target;
  const grpc::Slice bytes(data, size);
  target.Call<v1::RankRequest, v1::RankResponse>(kRank, bytes);
  target.Call<v1::RankBatchRequest, v1::RankBatchResponse>(kRankBatch, bytes);
  target.Call<v1::BillRequest, v1::BillResponse>(kBill, bytes);
  return 0;
}
