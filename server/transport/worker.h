// The threads that take AdService calls: one per completion queue.
#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>

#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "server/transport/event.h"
#include "server/transport/handler.h"
#include "server/transport/send_batch.h"

namespace adrank {

// Calls arrive as bytes, so that one message per thread can serve them all; see ReusedMessages.
using RawAdService = v1::AdService::WithRawMethod_Rank<v1::AdService::WithRawMethod_RankBatch<
    v1::AdService::WithRawMethod_Bill<v1::AdService::Service>>>;

class Worker {
 public:
  // A large Bill takes milliseconds, which every Rank behind it would wait. So `bulk_handler`
  // answers those, one at a time, and `handler` answers other calls whenever that gives way. A
  // thread of low priority would not do: preempted inside gRPC, it holds up its whole connection.
  Worker(RawAdService& service, std::unique_ptr<grpc::ServerCompletionQueue> queue,
         std::unique_ptr<Handler> handler, std::unique_ptr<Handler> bulk_handler);
  ~Worker();

  grpc::ServerCompletionQueue* queue() { return queue_.get(); }

  // Once the server has started.
  void Start();

  // Once the server has shut down. `last_words` runs on the worker before its queue closes.
  void Stop(std::function<void()> last_words);

  // CPU time so far, in gRPC and the kernel too. Between Start and Stop, from any thread.
  double BusySeconds() const;

 private:
  class Call;

  void Await(Rpc rpc);
  void Run();
  grpc::CompletionQueue::NextStatus TakeEvent(bool may_sleep);
  void GiveWay();

  RawAdService& service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<Handler> handler_;
  std::unique_ptr<Handler> bulk_handler_;

  // The worker's own. Calls are pooled; the streams that clients may open bound their number.
  std::vector<std::unique_ptr<Call>> calls_;
  std::vector<Call*> idle_calls_;
  std::deque<Call*> bulk_calls_;
  SendBatch sends_;
  bool stopped_ = false;

  clockid_t cpu_clock_ = {};
  std::thread thread_;
};

}  // namespace adrank
