// The fastest way that gRPC's C++ library offers: one thread on a completion queue, with calls and
// their messages reused. It has adrank-server's core and allocator, and counts nothing.
#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>

#include <deque>
#include <optional>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "cli/flags/command.h"
#include "core/model/model_file.h"
#include "core/service/ranker.h"

namespace adrank {
namespace {

struct Shared {
  Snapshot snapshot;
  Ranker ranker = {};
  v1::AdService::AsyncService service = {};
  std::unique_ptr<grpc::ServerCompletionQueue> queue = nullptr;
};

class Call {
 public:
  explicit Call(Shared& shared) : shared_(shared) { Await(); }

  void Completed(bool ok) {
    if (!ok || std::exchange(answered_, true)) return Await();
    response_.Clear();
    const absl::Status status = shared_.ranker.Rank(shared_.snapshot, request_, response_);
    state_->responder.Finish(
        response_, {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)}, this);
  }

 private:
  // gRPC cannot reuse these.
  struct State {
    State() : responder(&context) {}
    grpc::ServerContext context;
    grpc::ServerAsyncResponseWriter<v1::RankResponse> responder;
  };

  void Await() {
    answered_ = false;
    State& state = state_.emplace();
    shared_.service.RequestRank(&state.context, &request_, &state.responder, shared_.queue.get(),
                                shared_.queue.get(), this);
  }

  Shared& shared_;
  std::optional<State> state_;
  v1::RankRequest request_;
  v1::RankResponse response_;
  bool answered_ = false;
};

absl::Status Serve(const std::string& model_path) {
  // More than the benchmarks have in flight.
  constexpr int kCalls = 128;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(model_path));
  Shared shared = {Snapshot{std::make_shared<IndexedModel>(model, TokenCodec())}};
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
      .AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0)
      .RegisterService(&shared.service);
  shared.queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  std::deque<Call> calls;
  for (int i = 0; i < kCalls; ++i) calls.emplace_back(shared);
  fmt::print(stderr, "ready: data=127.0.0.1:{}\n", port);
  void* tag = nullptr;
  for (bool ok = false; shared.queue->Next(&tag, &ok);) static_cast<Call*>(tag)->Completed(ok);
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  std::string model;
  return adrank::RunProgram("queue-server", "gRPC C++ at its fastest, as a baseline.", argc, argv,
                            [&](adrank::Command command) {
                              command.Add("--model", model, "The model file").Required();
                              command.Run([&] { return adrank::Serve(model); });
                            });
}
