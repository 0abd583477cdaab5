#include "server/transport/worker.h"

#include <pthread.h>

#include <optional>
#include <utility>

#include "server/process/threads.h"

namespace adrank {
namespace {

// About 100 clicks or 350 candidates. Below it, refusing a call costs as much as answering it.
constexpr size_t kLargeCallBytes = 8 << 10;
// Calls awaited per method. A burst beyond it waits inside gRPC, which is only a little slower.
constexpr int kAwaitedCalls = 64;
// About 20 small calls: enough to spread the cost of a packet, and little beside a network's delay.
constexpr std::chrono::microseconds kLongestHold(100);
// How many events a large Bill lets by at a time, so that it also ends on a saturated worker.
constexpr int kEventsPerTurn = 32;

// gRPC cannot reuse these, so they are made afresh in place.
struct CallState {
  grpc::ServerContext context;
  grpc::ByteBuffer payload;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder{&context};
};

}  // namespace

class Worker::Call final : public Event {
 public:
  explicit Call(Worker& worker) : worker_(worker) {}

  void Await(Rpc rpc) {
    rpc_ = rpc;
    answered_ = false;
    CallState& state = state_.emplace();
    RawAdService& service = worker_.service_;
    grpc::ServerCompletionQueue* queue = worker_.queue();
    const auto request = rpc == kRank   ? &RawAdService::RequestRank
                         : rpc == kBill ? &RawAdService::RequestBill
                                        : &RawAdService::RequestRankBatch;
    (service.*request)(&state.context, &state.payload, &state.responder, queue, queue, tag());
  }

  void Completed(bool ok) override {
    if (!ok || answered_ || worker_.stopped_) return Release();
    answered_ = true;
    if (rpc_ == kBill && IsLarge()) {
      worker_.bulk_calls_.push_back(this);
    } else {
      Answer(*worker_.handler_, [] {});
    }
    worker_.Await(rpc_);
  }

  void Answer(Handler& handler, GiveWayFunction give_way) {
    grpc::Status status;
    if (IsLarge() && state_->context.deadline() < std::chrono::system_clock::now()) {
      handler.CountExpired(rpc_);
      status = {grpc::StatusCode::DEADLINE_EXCEEDED, "the deadline passed while the call waited"};
    } else {
      status = handler.Handle(rpc_, state_->payload, give_way);
    }
    // The queue may have closed while the handler gave way.
    if (worker_.stopped_) return Release();
    state_->responder.Finish(state_->payload, status, tag());
  }

  void Release() {
    state_.reset();
    worker_.idle_calls_.push_back(this);
  }

 private:
  bool IsLarge() const { return state_->payload.Length() > kLargeCallBytes; }

  Worker& worker_;
  Rpc rpc_ = kRank;
  bool answered_ = false;
  std::optional<CallState> state_;
};

Worker::Worker(RawAdService& service, std::unique_ptr<grpc::ServerCompletionQueue> queue,
               std::unique_ptr<Handler> handler, std::unique_ptr<Handler> bulk_handler)
    : service_(service),
      queue_(std::move(queue)),
      handler_(std::move(handler)),
      bulk_handler_(std::move(bulk_handler)),
      sends_(kLongestHold) {}

Worker::~Worker() {
  if (stopped_) return;
  // The server never started.
  queue_->Shutdown();
  Run();
}

void Worker::Start() {
  for (const Rpc rpc : {kRank, kRankBatch, kBill}) {
    for (int i = 0; i < kAwaitedCalls; ++i) Await(rpc);
  }
  thread_ = std::thread([this] {
    NameThread("worker");
    Run();
  });
  pthread_getcpuclockid(thread_.native_handle(), &cpu_clock_);
}

void Worker::Stop(std::function<void()> last_words) {
  // The worker closes its own queue, because awaiting a call on a closed queue aborts.
  FunctionEvent stop([&](bool) {
    stopped_ = true;
    for (Call* call : std::exchange(bulk_calls_, {})) call->Release();
    last_words();
    queue_->Shutdown();
  });
  grpc::Alarm alarm;
  alarm.Set(queue_.get(), gpr_now(GPR_CLOCK_MONOTONIC), stop.tag());
  thread_.join();
}

double Worker::BusySeconds() const {
  timespec used = {};
  clock_gettime(cpu_clock_, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

void Worker::Await(Rpc rpc) {
  if (idle_calls_.empty()) {
    idle_calls_.push_back(calls_.emplace_back(std::make_unique<Call>(*this)).get());
  }
  Call* call = idle_calls_.back();
  idle_calls_.pop_back();
  call->Await(rpc);
}

void Worker::Run() {
  while (TakeEvent(bulk_calls_.empty()) != grpc::CompletionQueue::SHUTDOWN) {
    if (bulk_calls_.empty()) continue;
    Call* call = bulk_calls_.front();
    bulk_calls_.pop_front();
    GiveWay();
    call->Answer(*bulk_handler_, [this] { GiveWay(); });
  }
}

grpc::CompletionQueue::NextStatus Worker::TakeEvent(bool may_sleep) {
  void* tag = nullptr;
  bool ok = false;
  const auto until = may_sleep && !sends_.holding() ? gpr_inf_future : gpr_inf_past;
  const auto status = queue_->AsyncNext(&tag, &ok, until(GPR_CLOCK_MONOTONIC));
  sends_.Run([&] {
    if (status == grpc::CompletionQueue::GOT_EVENT) static_cast<Event*>(tag)->Completed(ok);
  });
  return status;
}

void Worker::GiveWay() {
  for (int i = 0; i < kEventsPerTurn; ++i) {
    if (TakeEvent(false) != grpc::CompletionQueue::GOT_EVENT) return;
  }
  sends_.Run([] {});
}

}  // namespace adrank
