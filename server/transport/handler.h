// What the transport asks of the code that answers, and the messages that such code reuses.
#pragma once

#include <utility>

#include "core/service/worker_stats.h"
#include "server/transport/payload.h"

namespace adrank {

// Each belongs to one thread, and answers one call at a time.
class Handler {
 public:
  virtual ~Handler() = default;

  // Replaces the request in `payload` with the response, unless it returns an error. A long Bill
  // calls `give_way` every few dozen microseconds.
  virtual grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload, GiveWayFunction give_way) = 0;

  // The transport skipped a call whose deadline had passed.
  virtual void CountExpired(Rpc rpc) = 0;
};

// One request and one response message that serve every call of a handler. They stay in the cache
// and keep their memory, so that parsing and answering need not allocate.
template <typename Request, typename Response>
class ReusedMessages {
 public:
  // `answer(request, response)` returns a grpc::Status.
  template <typename Answer>
  grpc::Status Exchange(grpc::ByteBuffer& payload, GiveWayFunction give_way, Answer answer) {
    const size_t size = payload.Length();
    response_.Clear();
    grpc::Status status = ParsePayload(payload, request_, give_way);
    if (status.ok()) status = answer(std::as_const(request_), response_);
    if (status.ok()) WritePayload(response_, payload, give_way);
    ShedMemory(size);
    return status;
  }

 private:
  // A message keeps the largest allocation of each field, so one huge call, or many large ones,
  // would hold memory for good. Measuring is slow, so it is done only now and then.
  void ShedMemory(size_t request_bytes) {
    constexpr size_t kLargeBytes = 1 << 20;
    constexpr size_t kKeptBytes = 16 << 20;
    unchecked_bytes_ += request_bytes;
    if (request_bytes < kLargeBytes && unchecked_bytes_ < kKeptBytes) return;
    unchecked_bytes_ = 0;
    if (request_.SpaceUsedLong() + response_.SpaceUsedLong() > kKeptBytes) {
      Request().Swap(&request_);
      Response().Swap(&response_);
    }
  }

  Request request_;
  Response response_;
  size_t unchecked_bytes_ = 0;
};

}  // namespace adrank
