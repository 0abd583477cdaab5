#include "server/transport/health_service.h"

#include <optional>

namespace adrank {

using grpc::health::v1::HealthCheckRequest;

class HealthService::Check final : public Event {
 public:
  static void Await(HealthService& health) {
    Check& check = health.checks_.emplace_front(health);
    check.self_ = health.checks_.begin();
    health.service_.RequestCheck(&check.context_, &check.request_, &check.responder_, health.queue_,
                                 health.queue_, check.tag());
  }

  explicit Check(HealthService& health) : health_(health) {}

  void Completed(bool ok) override {
    if (!ok || answered_ || health_.stopped_) {
      health_.checks_.erase(self_);
      return;
    }
    Await(health_);
    answered_ = true;
    Response response;
    response.set_status(health_.StatusOf(request_.service()));
    if (response.status() == Response::SERVICE_UNKNOWN) {
      responder_.FinishWithError({grpc::StatusCode::NOT_FOUND, "unknown service"}, tag());
    } else {
      responder_.Finish(response, grpc::Status::OK, tag());
    }
  }

 private:
  HealthService& health_;
  std::list<Check>::iterator self_;
  grpc::ServerContext context_;
  HealthCheckRequest request_;
  grpc::ServerAsyncResponseWriter<Response> responder_{&context_};
  bool answered_ = false;
};

// It lives until the call is done and no write is pending.
class HealthService::Watch final : public Event {
 public:
  static void Await(HealthService& health) {
    Watch& watch = health.watches_.emplace_front(health);
    watch.self_ = health.watches_.begin();
    watch.context_.AsyncNotifyWhenDone(watch.on_done_.tag());
    health.service_.RequestWatch(&watch.context_, &watch.request_, &watch.writer_, health.queue_,
                                 health.queue_, watch.tag());
  }

  explicit Watch(HealthService& health) : health_(health) {}

  void Completed(bool ok) override {
    pending_ = false;
    if (!started_) {
      if (!ok) return;  // The server is shutting down, and there will be no "done".
      started_ = true;
      if (!health_.stopped_) Await(health_);
    }
    closed_ |= !ok;
    Update();
  }

  void Update() {
    if (pending_ || !started_) return;
    if (done_) {
      health_.watches_.erase(self_);
      return;
    }
    if (closed_ || health_.stopped_) return;
    if (const auto status = health_.StatusOf(request_.service()); status != sent_) {
      pending_ = true;
      sent_ = status;
      Response response;
      response.set_status(status);
      writer_.Write(response, tag());
    } else if (health_.ending_) {
      pending_ = closed_ = true;
      writer_.Finish({grpc::StatusCode::UNAVAILABLE, "the server is shutting down"}, tag());
    }
  }

 private:
  HealthService& health_;
  std::list<Watch>::iterator self_;
  grpc::ServerContext context_;
  HealthCheckRequest request_;
  grpc::ServerAsyncWriter<Response> writer_{&context_};
  std::optional<Response::ServingStatus> sent_;
  bool pending_ = true;
  bool started_ = false;
  bool closed_ = false;
  bool done_ = false;
  FunctionEvent on_done_{[this](bool) {
    done_ = true;
    Update();
  }};
};

HealthService::HealthService()
    : not_serving_([this](bool) {
        serving_ = false;
        UpdateWatches();
      }),
      end_watches_([this](bool) {
        ending_ = true;
        UpdateWatches();
      }) {}

HealthService::~HealthService() = default;

void HealthService::Start(grpc::ServerCompletionQueue* queue) {
  queue_ = queue;
  Check::Await(*this);
  Watch::Await(*this);
}

void HealthService::SetNotServing() {
  not_serving_alarm_.Set(queue_, gpr_now(GPR_CLOCK_MONOTONIC), not_serving_.tag());
}

void HealthService::EndWatches() {
  end_watches_alarm_.Set(queue_, gpr_now(GPR_CLOCK_MONOTONIC), end_watches_.tag());
}

HealthService::Response::ServingStatus HealthService::StatusOf(const std::string& service) const {
  if (!service.empty() && service != "adrank.v1.AdService") return Response::SERVICE_UNKNOWN;
  return serving_ ? Response::SERVING : Response::NOT_SERVING;
}

void HealthService::UpdateWatches() {
  for (auto watch = watches_.begin(); watch != watches_.end();) (watch++)->Update();
}

}  // namespace adrank
