#include "server/worker.h"

#include <pthread.h>

#include <optional>

#include "server/send_batch.h"
#include "server/threads.h"

namespace adrank {
namespace {

// About 100 clicks or 350 candidates. Below it, refusing a call costs as much as answering it.
constexpr size_t kLargeCallBytes = 8 << 10;
// Calls awaited per method. A burst beyond it waits inside gRPC, which is only a little slower.
constexpr int kAwaitedCalls = 64;
// About 20 small calls: enough to spread the cost of a packet, and little beside a network's delay.
constexpr std::chrono::microseconds kLongestHold(100);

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
    if (!ok || answered_ || worker_.stopped_) {
      state_.reset();
      worker_.idle_calls_.push_back(this);
      return;
    }
    answered_ = true;
    const Rpc rpc = rpc_;
    if (rpc == kBill && IsLarge()) {
      const std::lock_guard lock(worker_.bulk_mutex_);
      worker_.bulk_calls_.push_back(this);
      worker_.bulk_wake_.notify_one();
    } else {
      Answer(*worker_.handler_);
    }
    worker_.Await(rpc);
  }

  void Answer(Handler& handler) {
    grpc::Status status;
    if (IsLarge() && state_->context.deadline() < std::chrono::system_clock::now()) {
      handler.CountExpired(rpc_);
      status = {grpc::StatusCode::DEADLINE_EXCEEDED, "the deadline passed while the call waited"};
    } else {
      status = handler.Handle(rpc_, state_->payload);
    }
    state_->responder.Finish(state_->payload, status, tag());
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
      bulk_handler_(std::move(bulk_handler)) {}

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
  bulk_thread_ = std::jthread([this](const std::stop_token& stop) { RunBulkLane(stop); });
}

void Worker::Stop(std::function<void()> last_words) {
  bulk_thread_ = {};
  // The worker closes its own queue, because awaiting a call on a closed queue aborts.
  FunctionEvent stop([&](bool) {
    stopped_ = true;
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
  SendBatch batch(kLongestHold);
  while (true) {
    void* tag = nullptr;
    bool ok = false;
    const auto wait = batch.holding() ? gpr_inf_past : gpr_inf_future;
    const auto status = queue_->AsyncNext(&tag, &ok, wait(GPR_CLOCK_MONOTONIC));
    if (status == grpc::CompletionQueue::SHUTDOWN) return;
    batch.Run([&] {
      if (status == grpc::CompletionQueue::GOT_EVENT) static_cast<Event*>(tag)->Completed(ok);
    });
  }
}

void Worker::RunBulkLane(const std::stop_token& stop) {
  MakeIdleThread("bulk-bills");
  std::unique_lock lock(bulk_mutex_);
  while (bulk_wake_.wait(lock, stop, [this] { return !bulk_calls_.empty(); })) {
    Call* call = bulk_calls_.front();
    bulk_calls_.pop_front();
    lock.unlock();
    call->Answer(*bulk_handler_);
    lock.lock();
  }
}

}  // namespace adrank
