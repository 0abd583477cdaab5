// Messages from and to gRPC's bytes, a piece at a time, so that a large one can give way to others.
#pragma once

#include <absl/functional/function_ref.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

namespace adrank {

// Lets the worker answer other calls, with another handler, before it returns.
using GiveWayFunction = absl::FunctionRef<void()>;

// An error is the caller's: INVALID_ARGUMENT.
grpc::Status ParsePayload(grpc::ByteBuffer& payload, google::protobuf::MessageLite& request,
                          GiveWayFunction give_way);

// Replaces what `payload` held.
void WritePayload(const google::protobuf::MessageLite& response, grpc::ByteBuffer& payload,
                  GiveWayFunction give_way);

}  // namespace adrank
