// The least that a server could cost: adrank-server's transport, parsing each request and sending
// an empty response.
#include <unistd.h>

#include "server/process/threads.h"
#include "server/transport/transport.h"

namespace adrank {
namespace {

class EmptyHandler final : public Handler {
 public:
  grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) override {
    const auto nothing = [](const auto&, auto&) { return grpc::Status::OK; };
    return rpc == kRank   ? rank_.Exchange(payload, give_way, nothing)
           : rpc == kBill ? bill_.Exchange(payload, give_way, nothing)
                          : batch_.Exchange(payload, give_way, nothing);
  }
  void CountExpired(Rpc) override {}

 private:
  ReusedMessages<v1::RankRequest, v1::RankResponse> rank_;
  ReusedMessages<v1::RankBatchRequest, v1::RankBatchResponse> batch_;
  ReusedMessages<v1::BillRequest, v1::BillResponse> bill_;
};

}  // namespace
}  // namespace adrank

int main() {
  using namespace adrank;
  InitGrpc();
  Transport transport;
  const absl::StatusOr<int> port = transport.Start(
      {.listen = "127.0.0.1:0", .workers = UsableCpuCount()}, grpc::InsecureServerCredentials(),
      [](size_t) { return std::make_unique<EmptyHandler>(); });
  if (!port.ok()) return 1;
  std::fprintf(stderr, "ready: data=127.0.0.1:%d\n", *port);
  pause();
}
