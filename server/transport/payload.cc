#include "server/transport/payload.h"

#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <grpcpp/support/proto_buffer_writer.h>

#include <tuple>

#include "core/model/limits.h"

namespace adrank {
namespace {

// A Protobuf stream over `Byte`s that gives way before each block.
template <typename Stream, typename Byte>
class GivingWay final : public Stream {
 public:
  template <typename... Arguments>
  explicit GivingWay(GiveWayFunction give_way, Arguments... arguments)
      : Stream(arguments...), give_way_(give_way) {}

  bool Next(Byte** data, int* size) override {
    give_way_();
    return Stream::Next(data, size);
  }

 private:
  GiveWayFunction give_way_;
};

using Reader = GivingWay<grpc::ProtoBufferReader, const void>;
using Writer = GivingWay<grpc::ProtoBufferWriter, void>;

// Looks without parsing: 4 MiB of empty entries would take half a gigabyte as messages.
bool HasFarTooManyEntries(grpc::ByteBuffer& payload, GiveWayFunction give_way) {
  // A candidate is in five arrays at most, which a client need not pack. An entry takes two bytes.
  constexpr size_t kMostEntries = 6 * kMaxCandidates;
  if (payload.Length() <= 2 * kMostEntries) return false;
  Reader bytes(give_way, &payload);
  google::protobuf::io::CodedInputStream input(&bytes);
  size_t entries = 0;
  while (entries <= kMostEntries &&
         google::protobuf::internal::WireFormatLite::SkipField(&input, input.ReadTag()))
    ++entries;
  return entries > kMostEntries;
}

}  // namespace

grpc::Status ParsePayload(grpc::ByteBuffer& payload, google::protobuf::MessageLite& request,
                          GiveWayFunction give_way) {
  if (HasFarTooManyEntries(payload, give_way)) {
    return {grpc::StatusCode::INVALID_ARGUMENT,
            "the request has far more candidates, clicks or auctions than the limit"};
  }
  Reader bytes(give_way, &payload);
  if (bytes.status().ok() && request.ParseFromZeroCopyStream(&bytes)) return grpc::Status::OK;
  return {grpc::StatusCode::INVALID_ARGUMENT,
          "the request is not valid Protobuf, or has a string that is not UTF-8"};
}

void WritePayload(const google::protobuf::MessageLite& response, grpc::ByteBuffer& payload,
                  GiveWayFunction give_way) {
  constexpr int kBlockBytes = 64 << 10;
  payload.Clear();
  const auto size = static_cast<int>(response.ByteSizeLong());
  if (size <= kBlockBytes) {
    grpc::Slice bytes(size);
    std::ignore = response.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
    grpc::ByteBuffer(&bytes, 1).Swap(&payload);
    return;
  }
  Writer bytes(give_way, &payload, kBlockBytes, size);
  google::protobuf::io::CodedOutputStream output(&bytes);
  response.SerializeWithCachedSizes(&output);
}

}  // namespace adrank
