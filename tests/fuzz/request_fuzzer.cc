// The server's handler on any bytes, as each RPC, with its promises about money checked.
#include "tests/support/served_model.h"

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

template <typename Request, typename Response>
void Call(Rpc rpc, const std::string& bytes) {
  static ServedModel model;
  static const std::unique_ptr<Handler> handler = model.handlers()(0);
  std::string reply;
  const bool ok = handler->Handle(rpc, bytes, reply, kNeverGiveWay).ok();
  const std::optional<std::string> expected = model.AnswerWhole(rpc, bytes);
  if (!expected) return;
  Request request;
  Response response;
  Require(ok && reply == expected && request.ParseFromString(bytes) &&
          response.ParseFromString(reply));
  Check(request, response);
}

}  // namespace
}  // namespace adrank

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  Call<v1::RankRequest, v1::RankResponse>(kRank, bytes);
  Call<v1::RankBatchRequest, v1::RankBatchResponse>(kRankBatch, bytes);
  Call<v1::BillRequest, v1::BillResponse>(kBill, bytes);
  return 0;
}
