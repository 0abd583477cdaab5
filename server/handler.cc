#include "server/handler.h"

#include <google/protobuf/wire_format_lite.h>

#include "core/limits.h"

namespace adrank {

bool HasFarTooManyEntries(grpc::ByteBuffer& request) {
  // A candidate is in five arrays at most, which a client need not pack. An entry takes two bytes.
  constexpr size_t kMostEntries = 6 * kMaxCandidates;
  if (request.Length() <= 2 * kMostEntries) return false;
  grpc::ProtoBufferReader bytes(&request);
  google::protobuf::io::CodedInputStream input(&bytes);
  size_t entries = 0;
  while (entries <= kMostEntries &&
         google::protobuf::internal::WireFormatLite::SkipField(&input, input.ReadTag()))
    ++entries;
  return entries > kMostEntries;
}

}  // namespace adrank
