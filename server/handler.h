// What the transport asks of the code that answers, and the messages that such code reuses.
#pragma once

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <tuple>
#include <utility>

#include "server/worker_stats.h"

namespace adrank {

// Each thread has its own.
class Handler {
 public:
  virtual ~Handler() = default;

  // Replaces the request in `payload` with the response, unless it returns an error.
  virtual grpc::Status Handle(Rpc rpc, grpc::ByteBuffer& payload) = 0;

  // The transport skipped a call whose deadline had passed.
  virtual void CountExpired(Rpc rpc) = 0;
};

// Looks without parsing: 4 MiB of empty entries would take half a gigabyte as messages.
bool HasFarTooManyEntries(grpc::ByteBuffer& request);

// One request and one response message that serve every call of a thread. They stay in its cache
// and keep their memory, so that parsing and answering need not allocate.
template <typename Request, typename Response>
class ReusedMessages {
 public:
  // `answer(request, response)` returns a grpc::Status.
  template <typename Answer>
  grpc::Status Exchange(grpc::ByteBuffer& payload, Answer answer) {
    const size_t size = payload.Length();
    response_.Clear();
    if (HasFarTooManyEntries(payload)) {
      return {grpc::StatusCode::INVALID_ARGUMENT,
              "the request has far more candidates, clicks or auctions than the limit"};
    }
    const grpc::Status status =
        grpc::SerializationTraits<Request>::Deserialize(&payload, &request_).ok()
            ? answer(std::as_const(request_), response_)
            : grpc::Status(grpc::StatusCode::INVALID_ARGUMENT,
                           "the request is not valid Protobuf, or has a string that is not UTF-8");
    if (status.ok()) {
      grpc::Slice bytes(response_.ByteSizeLong());
      std::ignore = response_.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
      grpc::ByteBuffer(&bytes, 1).Swap(&payload);
    }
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
