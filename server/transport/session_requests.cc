// From a stream's headers and data to a call that waits for its turn, or has been answered.
#include "core/model/limits.h"
#include "server/transport/session.h"
#include "server/transport/standard_services.h"

namespace adrank {
namespace {

// A request of health or reflection holds a name or two.
constexpr size_t kSmallRequestBytes = 4 << 10;

Method MethodAt(std::string_view path) {
  static constexpr std::array<std::pair<std::string_view, uint8_t>, 7> kMethods = {
      {{"/adrank.v1.AdService/Rank", kRank},
       {"/adrank.v1.AdService/Bill", kBill},
       {"/adrank.v1.AdService/RankBatch", kRankBatch},
       {"/grpc.health.v1.Health/Check", kHealthCheck},
       {"/grpc.health.v1.Health/Watch", kHealthWatch},
       {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", kReflection},
       {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", kReflection}}};
  for (const auto& [known, method] : kMethods) {
    if (known == path) return static_cast<Method>(method);
  }
  return kUnknownMethod;
}

bool HasWholeMessage(const Call& call) {
  return call.prefix_bytes == kPrefixBytes && call.request.size() == LengthIn(call.prefix);
}

absl::Status NotOneMessage() {
  return absl::InternalError("the request must be exactly one whole message");
}

}  // namespace

bool Session::OnHeader(Call& call, std::string_view name, std::string_view value) {
  // HTTP/2 counts this much for a header beside its name and value.
  constexpr size_t kBytesPerHeader = 32;
  call.header_bytes += name.size() + value.size() + kBytesPerHeader;
  if (call.header_bytes > kMaxHeaderBytes) {
    worker_.stats.refusals[kTooLarge].Add();
    return false;
  }
  if (name == ":path") {
    call.method = MethodAt(value);
  } else if (name == ":method") {
    call.is_post = value == "POST";
  } else if (name == "content-type") {
    constexpr std::string_view kGrpc = "application/grpc";
    call.is_grpc =
        value.starts_with(kGrpc) &&
        (value.size() == kGrpc.size() || value[kGrpc.size()] == '+' || value[kGrpc.size()] == ';');
  } else if (name == "grpc-timeout") {
    const std::optional<std::chrono::nanoseconds> timeout = ParseTimeout(value);
    call.bad_timeout = !timeout;
    if (timeout) call.deadline = worker_.now + *timeout;
  } else if (name == "grpc-encoding") {
    call.encoding = EncodingNamed(value);
  }
  return true;
}

void Session::OnHeadersEnd(Call& call) {
  called_ = true;
  if (!call.is_grpc) {
    Refuse(call, kNotGrpc, absl::InternalError("this port speaks only gRPC"), "415");
  } else if (!call.is_post) {
    Refuse(call, kNotGrpc, absl::InternalError("a gRPC call is a POST"), "405");
  } else if (call.method == kUnknownMethod) {
    Refuse(call, kNotGrpc,
           absl::UnimplementedError("this is adrank's data port, and it has no such method"));
  } else if (call.encoding == Encoding::kUnknown) {
    Refuse(call, kNotGrpc,
           absl::UnimplementedError("grpc-encoding must be identity, gzip or deflate"));
  } else if (call.bad_timeout) {
    Refuse(call, kNotGrpc, absl::InternalError("grpc-timeout is malformed"));
  } else if (call.method == kReflection) {
    calls_.MoveTo(call, kEvent);
  }
}

void Session::OnData(Call& call, std::string_view bytes) {
  while (call.reading && !bytes.empty()) {
    if (HasWholeMessage(call)) return Refuse(call, kNotGrpc, NotOneMessage());
    if (call.prefix_bytes < kPrefixBytes) {
      const size_t size =
          bytes.copy(&call.prefix[call.prefix_bytes], kPrefixBytes - call.prefix_bytes);
      bytes.remove_prefix(size);
      call.prefix_bytes += size;
      if (call.prefix_bytes == kPrefixBytes) OnPrefix(call);
    } else {
      const std::string_view part = bytes.substr(0, LengthIn(call.prefix) - call.request.size());
      call.request.append(part);
      bytes.remove_prefix(part.size());
    }
    if (call.method == kReflection && call.reading && HasWholeMessage(call)) AnswerReflection(call);
  }
}

void Session::OnPrefix(Call& call) {
  const size_t size = LengthIn(call.prefix);
  const size_t limit = call.is_ad_call() ? kMaxMessageBytes : kSmallRequestBytes;
  if (size > limit) return Refuse(call, kTooLarge, MessageTooLarge(limit));
  if (call.prefix[0] != 0 && (call.prefix[0] != 1 || call.encoding == Encoding::kIdentity)) {
    return Refuse(call, kNotGrpc,
                  absl::InternalError("the message's compressed flag does not fit grpc-encoding"));
  }
  if (call.is_ad_call() &&
      !calls_.Admit(call, size <= ShortRequestBytes(call.rpc()) ? kShortLane : kLongLane)) {
    return Shed(call);
  }
  call.request.reserve(std::min(size, kFirstWindowBytes));
  calls_.Recount(call);
  if (kPrefixBytes + size > kFirstWindowBytes) calls_.MoveTo(call, kRoom);
}

void Session::OnRequestEnd(Call& call) {
  if (!call.reading) return;
  call.reading = false;
  if (call.method == kReflection && call.prefix_bytes == 0) return End(call, absl::OkStatus());
  if (!HasWholeMessage(call)) return Refuse(call, kNotGrpc, NotOneMessage());
  if (!call.is_ad_call()) return AnswerHealth(call);
  calls_.MoveTo(call, static_cast<Phase>(call.lane));
}

// On a failure, it ends the call.
bool Session::ParseSmallRequest(Call& call, google::protobuf::MessageLite& request) {
  absl::StatusOr<std::string> bytes = std::exchange(call.request, {});
  if (call.prefix[0] != 0)
    bytes = Inflate(call.encoding, *bytes, kSmallRequestBytes, kNeverGiveWay);
  if (bytes.ok() && request.ParseFromString(*bytes)) return true;
  Refuse(call, kNotGrpc,
         bytes.ok() ? Invalid("the request is not valid Protobuf") : bytes.status());
  return false;
}

void Session::AnswerHealth(Call& call) {
  grpc::health::v1::HealthCheckRequest request;
  if (!ParseSmallRequest(call, request)) return;
  call.watches_server = IsKnownToHealth(request.service());
  if (call.method == kHealthCheck && !call.watches_server) {
    return End(call, absl::NotFoundError("unknown service"));
  }
  ReplyHealth(call);
  // A Watch that comes after the last GOAWAY's sweep would keep the connection open.
  if (call.method == kHealthCheck || stopped_) End(call, absl::OkStatus());
}

void Session::AnswerReflection(Call& call) {
  // Ten bytes can ask for ten thousand. This much is twenty times the whole schema.
  constexpr size_t kMaxSchemaBytesPerRead = 256 << 10;
  if (schema_bytes_this_read_ > kMaxSchemaBytesPerRead) {
    return Refuse(call, kOutOfBuffers,
                  absl::ResourceExhaustedError("too many reflection requests at once"));
  }
  nghttp2_session_consume_stream(http2_.get(), call.stream, kPrefixBytes + call.request.size());
  call.prefix_bytes = 0;
  reflection::Request request;
  if (!ParseSmallRequest(call, request)) return;
  const reflection::Response response = Reflect(request);
  Reply(call, response);
  schema_bytes_this_read_ += kPrefixBytes + response.GetCachedSize();
}

}  // namespace adrank
