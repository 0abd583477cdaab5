#include "server/transport/transport.h"

#include <gtest/gtest.h>

#include <chrono>
#include <future>

namespace adrank {
namespace {

using namespace std::chrono_literals;

// A Bill gives way until a Rank has been answered, so one that blocked the worker would never end.
class WaitingHandler final : public Handler {
 public:
  WaitingHandler(std::promise<void>& billing, bool& ranked) : billing_(billing), ranked_(ranked) {}

  grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) override {
    if (rpc == kBill) {
      billing_.set_value();
      const auto end = std::chrono::steady_clock::now() + 30s;
      while (!ranked_ && std::chrono::steady_clock::now() < end) give_way();
    } else {
      ranked_ = true;
    }
    WritePayload(v1::BillResponse(), payload, give_way);
    return ranked_ ? grpc::Status::OK : grpc::Status::CANCELLED;
  }
  void CountExpired(Rpc) override {}

 private:
  std::promise<void>& billing_;
  bool& ranked_;
};

TEST(Transport, AnswersARankInTheMidstOfALargeBillOnTheSameWorkerAndConnection) {
  InitGrpc();
  std::promise<void> billing;
  bool ranked = false;
  Transport transport;
  const absl::StatusOr<int> port =
      transport.Start({.listen = "127.0.0.1:0"}, grpc::InsecureServerCredentials(),
                      [&](size_t) { return std::make_unique<WaitingHandler>(billing, ranked); });
  ASSERT_TRUE(port.ok());
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = v1::AdService::NewStub(grpc::CreateCustomChannel(
      fmt::format("127.0.0.1:{}", *port), grpc::InsecureChannelCredentials(), direct));

  std::future<grpc::Status> billed = std::async(std::launch::async, [&] {
    v1::BillRequest request;
    for (int i = 0; i < 10'000; ++i) request.add_clicks()->set_app_id("news");
    grpc::ClientContext context;
    v1::BillResponse response;
    return stub->Bill(&context, request, &response);
  });
  ASSERT_EQ(billing.get_future().wait_for(30s), std::future_status::ready);
  grpc::ClientContext context;
  v1::RankResponse response;
  EXPECT_TRUE(stub->Rank(&context, {}, &response).ok());
  EXPECT_TRUE(billed.get().ok());
}

}  // namespace
}  // namespace adrank
