// From a call's answer to its headers, data and trailers.
#include <array>

#include "server/transport/session.h"
#include "server/transport/standard_services.h"
#include "server/transport/wire_message.h"

namespace adrank {
namespace {

nghttp2_nv Header(std::string_view name, std::string_view value, uint8_t flags) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

// For literals, which nghttp2 need not copy.
nghttp2_nv FixedHeader(std::string_view name, std::string_view value) {
  return Header(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
}

// Calls `submit(headers, count)` with `first` and then the trailers that carry `status`.
template <typename Submit>
void WithStatus(std::vector<nghttp2_nv> first, const absl::Status& status, Submit submit) {
  const std::string code = std::to_string(status.raw_code());
  const std::string message = PercentEncoded(ShortMessage(status));
  first.push_back(Header("grpc-status", code, NGHTTP2_NV_FLAG_NO_COPY_NAME));
  if (!status.ok()) first.push_back(Header("grpc-message", message, NGHTTP2_NV_FLAG_NO_COPY_NAME));
  submit(first.data(), first.size());
}

}  // namespace

void Session::Reply(Call& call, std::string framed) {
  WritePrefix(framed);
  unread_bytes_ += framed.size();
  if (call.reply.empty()) {
    call.reply = std::move(framed);
  } else {
    call.reply += framed;
  }
  calls_.Recount(call);
  calls_.MoveTo(call, kReader);
  if (std::exchange(call.responding, true)) return Resume(call);

  static const std::array headers = {FixedHeader(":status", "200"),
                                     FixedHeader("content-type", "application/grpc")};
  const nghttp2_data_provider body = {{.ptr = &call},
                                      [](nghttp2_session*, int32_t, uint8_t* buffer, size_t room,
                                         uint32_t* flags, nghttp2_data_source* source, void* self) {
                                        return static_cast<Session*>(self)->ReadReply(
                                            *static_cast<Call*>(source->ptr),
                                            reinterpret_cast<char*>(buffer), room, *flags);
                                      }};
  nghttp2_submit_response(http2_.get(), call.stream, headers.data(), headers.size(), &body);
}

void Session::Reply(Call& call, const google::protobuf::MessageLite& message) {
  std::string framed(kPrefixBytes, 0);
  AppendMessage(message, framed);
  Reply(call, std::move(framed));
}

void Session::ReplyHealth(Call& call) {
  using Response = grpc::health::v1::HealthCheckResponse;
  Response response;
  response.set_status(!call.watches_server ? Response::SERVICE_UNKNOWN
                      : worker_.serving    ? Response::SERVING
                                           : Response::NOT_SERVING);
  Reply(call, response);
}

void Session::End(Call& call, const absl::Status& status, std::string_view http_status) {
  call.reading = false;
  call.ended = true;
  call.status = status;
  calls_.MoveTo(call, kReader);
  if (call.is_ad_call()) worker_.stats.calls[call.rpc()].Count(status.code());
  if (!status.ok()) {
    std::string().swap(call.request);
    calls_.Recount(call);
  }
  if (call.responding) return Resume(call);
  WithStatus({FixedHeader(":status", http_status), FixedHeader("content-type", "application/grpc"),
              FixedHeader("grpc-accept-encoding", "identity,deflate,gzip")},
             status, [&](const nghttp2_nv* headers, size_t count) {
               nghttp2_submit_response(http2_.get(), call.stream, headers, count, nullptr);
             });
}

void Session::Refuse(Call& call, Refusal cause, const absl::Status& status,
                     std::string_view http_status) {
  worker_.stats.refusals[cause].Add();
  End(call, status, http_status);
}

void Session::Shed(Call& call) {
  ++shed_count_;
  // Not UNAVAILABLE, which clients retry: that would add to the load.
  Refuse(call, kShed,
         absl::ResourceExhaustedError("the server is overloaded, and cannot answer in time"));
}

void Session::Resume(Call& call) {
  if (std::exchange(call.deferred, false)) nghttp2_session_resume_data(http2_.get(), call.stream);
}

ssize_t Session::ReadReply(Call& call, char* buffer, size_t room, uint32_t& flags) {
  const size_t size = call.reply.copy(buffer, room, call.reply_bytes_sent);
  call.reply_bytes_sent += size;
  unread_bytes_ -= size;
  if (call.reply_bytes_sent < call.reply.size()) return static_cast<ssize_t>(size);

  if (call.ended) {
    flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const auto submit = [&](const nghttp2_nv* trailers, size_t count) {
      nghttp2_submit_trailer(http2_.get(), call.stream, trailers, count);
    };
    static const nghttp2_nv ok = FixedHeader("grpc-status", "0");
    call.status.ok() ? submit(&ok, 1) : WithStatus({}, call.status, submit);
    return static_cast<ssize_t>(size);
  }
  std::string().swap(call.reply);
  call.reply_bytes_sent = 0;
  calls_.Recount(call);
  calls_.MoveTo(call, kEvent);
  call.deferred = size == 0;
  return call.deferred ? ssize_t{NGHTTP2_ERR_DEFERRED} : static_cast<ssize_t>(size);
}

}  // namespace adrank
