// grpc.health.v1 on a worker's own queue.
//
// gRPC's default service starts the callback API's polling threads, which then compete with the
// workers for every event. This one adds no thread, and a Check proves that a worker is turning.
#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>

#include <list>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/transport/event.h"

namespace adrank {

// It knows the services "" and "adrank.v1.AdService". Its state belongs to the queue's worker.
class HealthService {
 public:
  HealthService();
  ~HealthService();

  grpc::Service* service() { return &service_; }

  // Before the queue's worker runs.
  void Start(grpc::ServerCompletionQueue* queue);

  // From any thread, at most once each.
  void SetNotServing();
  void EndWatches();

  // On the worker, before it shuts the queue down.
  void Stop() { stopped_ = true; }

 private:
  class Check;
  class Watch;
  using Response = grpc::health::v1::HealthCheckResponse;

  Response::ServingStatus StatusOf(const std::string& service) const;
  void UpdateWatches();

  grpc::health::v1::Health::AsyncService service_;
  grpc::ServerCompletionQueue* queue_ = nullptr;
  bool serving_ = true;
  bool ending_ = false;
  bool stopped_ = false;
  std::list<Check> checks_;
  std::list<Watch> watches_;
  FunctionEvent not_serving_;
  FunctionEvent end_watches_;
  grpc::Alarm not_serving_alarm_;
  grpc::Alarm end_watches_alarm_;
};

}  // namespace adrank
