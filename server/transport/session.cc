#include "server/transport/session.h"

#include <array>

#include "core/model/limits.h"

namespace adrank {
namespace {

// Streams have windows of their own, so the connection's need never hold a client up.
constexpr int32_t kConnectionWindowBytes = 1 << 30;

// A reset call leaves the queue at once, so it costs only its parsing. Honest clients reset each
// call that times out, which in an outage is all of them: nghttp2's 33 a second would cut them off.
constexpr uint64_t kResetsAtOnce = 20'000;
constexpr uint64_t kResetsPerSecond = 10'000;

// The ping whose answer shows that the client has seen the first GOAWAY.
constexpr std::array<uint8_t, 8> kLeavingPing = {'l', 'e', 'a', 'v', 'i', 'n', 'g'};

std::string_view View(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

Session& SessionOf(void* self) { return *static_cast<Session*>(self); }

const nghttp2_option* Options() {
  static const nghttp2_option* const options = [] {
    nghttp2_option* made = nullptr;
    nghttp2_option_new(&made);
    nghttp2_option_set_no_auto_window_update(made, 1);
    nghttp2_option_set_no_closed_streams(made, 1);
    nghttp2_option_set_stream_reset_rate_limit(made, kResetsAtOnce, kResetsPerSecond);
    return made;
  }();
  return options;
}

}  // namespace

const nghttp2_session_callbacks* Session::Callbacks() {
  static const nghttp2_session_callbacks* const callbacks = [] {
    nghttp2_session_callbacks* made = nullptr;
    nghttp2_session_callbacks_new(&made);
    nghttp2_session_callbacks_set_on_begin_headers_callback(
        made, [](nghttp2_session* http2, const nghttp2_frame* frame, void* self) {
          Session& session = SessionOf(self);
          session.reading_headers_ = nullptr;
          if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
          session.reading_headers_ = &session.calls_.Open(frame->hd.stream_id);
          nghttp2_session_set_stream_user_data(http2, frame->hd.stream_id,
                                               session.reading_headers_);
          return 0;
        });
    nghttp2_session_callbacks_set_on_header_callback(
        made,
        [](nghttp2_session* http2, const nghttp2_frame* frame, const uint8_t* name,
           size_t name_size, const uint8_t* value, size_t value_size, uint8_t, void* self) -> int {
          Session& session = SessionOf(self);
          // A gRPC request has no trailers, so headers without a call are refused too.
          Call* call = session.reading_headers_;
          if (call != nullptr &&
              session.OnHeader(*call, View(name, name_size), View(value, value_size))) {
            return 0;
          }
          // Clients report this code as RESOURCE_EXHAUSTED. nghttp2 skips the remaining headers.
          nghttp2_submit_rst_stream(http2, 0, frame->hd.stream_id, NGHTTP2_ENHANCE_YOUR_CALM);
          return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        made, [](nghttp2_session* http2, uint8_t, int32_t stream, const uint8_t* data, size_t size,
                 void* self) {
          nghttp2_session_consume_connection(http2, size);
          Session& session = SessionOf(self);
          if (Call* call = session.Find(stream)) session.OnData(*call, View(data, size));
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(
        made, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          SessionOf(self).OnFrame(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(
        made, [](nghttp2_session*, const nghttp2_frame* frame, void* self) {
          SessionOf(self).OnFrameSent(*frame);
          return 0;
        });
    nghttp2_session_callbacks_set_on_stream_close_callback(
        made, [](nghttp2_session*, int32_t stream, uint32_t, void* self) {
          Session& session = SessionOf(self);
          if (Call* call = session.Find(stream)) session.OnStreamClosed(*call);
          return 0;
        });
    return made;
  }();
  return callbacks;
}

Session::Session(WorkerState& worker) : worker_(worker), calls_(worker) {
  nghttp2_session* http2 = nullptr;
  if (nghttp2_session_server_new2(&http2, Callbacks(), this, Options()) != 0)
    throw std::bad_alloc();
  http2_.reset(http2);
  const std::array<nghttp2_settings_entry, 3> settings = {
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, static_cast<uint32_t>(worker.options.max_streams)},
       {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeaderBytes},
       {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
  nghttp2_submit_settings(http2, 0, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(http2, 0, 0, kConnectionWindowBytes);
}

bool Session::Receive(std::string_view bytes) {
  schema_bytes_this_read_ = 0;
  return nghttp2_session_mem_recv(http2_.get(), reinterpret_cast<const uint8_t*>(bytes.data()),
                                  bytes.size()) >= 0;
}

bool Session::Send(std::string& out, size_t enough) {
  while (out.size() < enough) {
    const uint8_t* frame = nullptr;
    const ssize_t size = nghttp2_session_mem_send(http2_.get(), &frame);
    broken_ |= size < 0;
    if (size <= 0) return false;
    out.append(View(frame, size));
  }
  return true;
}

Call* Session::Find(int32_t stream) const {
  return static_cast<Call*>(nghttp2_session_get_stream_user_data(http2_.get(), stream));
}

void Session::OnFrame(const nghttp2_frame& frame) {
  const bool ends_request = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  switch (frame.hd.type) {
    case NGHTTP2_HEADERS:
      if (Call* call = std::exchange(reading_headers_, nullptr)) OnHeadersEnd(*call);
      [[fallthrough]];
    case NGHTTP2_DATA:
      if (Call* call = ends_request ? Find(frame.hd.stream_id) : nullptr) OnRequestEnd(*call);
      break;
    case NGHTTP2_SETTINGS:
      greeted_ = true;
      break;
    case NGHTTP2_PING:
      if (leaving_ && (frame.hd.flags & NGHTTP2_FLAG_ACK) != 0 &&
          std::ranges::equal(frame.ping.opaque_data, kLeavingPing)) {
        StopTakingCalls();
      }
      break;
    default:
      break;
  }
}

void Session::OnFrameSent(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_GOAWAY) {
    broken_ |= frame.goaway.error_code != NGHTTP2_NO_ERROR;
    // Submitted any sooner, the ping would overtake the GOAWAY.
    if (!stopped_) nghttp2_submit_ping(http2_.get(), 0, kLeavingPing.data());
  }
  // A client that is still sending when its call ends is told to stop.
  if (frame.hd.type == NGHTTP2_HEADERS && (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
      nghttp2_session_get_stream_remote_close(http2_.get(), frame.hd.stream_id) == 0) {
    nghttp2_submit_rst_stream(http2_.get(), 0, frame.hd.stream_id, NGHTTP2_NO_ERROR);
  }
}

void Session::OnStreamClosed(Call& call) {
  if (reading_headers_ == &call) reading_headers_ = nullptr;
  unread_bytes_ -= call.reply.size() - call.reply_bytes_sent;
  calls_.Close(call);
}

bool Session::Wants(Phase turn) const {
  return calls_.Any(turn) && unread_bytes_ < kMaxUnreadBytes &&
         (turn != kRoom || calls_.granted_bytes() < kMaxMessageBytes);
}

std::optional<Job> Session::TakeJob(Lane lane) {
  Call& call = calls_.First(static_cast<Phase>(lane));
  if (worker_.now >= call.deadline) {
    End(call, absl::DeadlineExceededError("the deadline passed while the call waited"));
    return std::nullopt;
  }
  if (calls_.IsTooLate(call)) {
    Shed(call);
    return std::nullopt;
  }
  Job job = {.stream = call.stream,
             .rpc = call.rpc(),
             .lane = lane,
             .encoding = call.prefix[0] == 0 ? Encoding::kIdentity : call.encoding,
             .arrived = call.since,
             .started = worker_.now,
             .deadline = call.deadline,
             .request = std::move(call.request)};
  calls_.MoveTo(call, kHandler);
  calls_.Recount(call);
  return job;
}

void Session::Postpone(Job job) {
  Call& call = *Find(job.stream);
  call.request = std::move(job.request);
  calls_.Recount(call);
  calls_.MoveTo(call, kLongTurn);
  call.since = job.arrived;
}

void Session::Finish(const Job& job, const absl::Status& status, std::string reply) {
  calls_.Learn(job.lane, worker_.now - job.started);
  CallStats& stats = worker_.stats.calls[job.rpc];
  stats.queued.Add(job.started - job.arrived);
  stats.latency.Add(worker_.now - job.arrived);
  Call* call = Find(job.stream);
  if (call == nullptr) return;
  if (status.code() == absl::StatusCode::kResourceExhausted)
    worker_.stats.refusals[kTooLarge].Add();
  if (status.ok()) Reply(*call, std::move(reply));
  End(*call, status);
}

void Session::GrantRoom() {
  Call& call = calls_.First(kRoom);
  calls_.Grant(call);
  nghttp2_submit_window_update(http2_.get(), 0, call.stream,
                               static_cast<int32_t>(call.granted_bytes));
}

void Session::RefuseWaitingCalls() {
  const absl::Status status = absl::ResourceExhaustedError(
      "the server has no memory left for waiting calls, and this connection holds the most");
  calls_.ForEach({kShortTurn, kLongTurn, kRoom, kRequest}, [&](Call& call) {
    if (&call != reading_headers_) Refuse(call, kOutOfBuffers, status);
  });
}

void Session::AnnounceNotServing() {
  calls_.ForEach({kReader, kEvent}, [&](Call& call) {
    if (call.watches_server && !call.ended) ReplyHealth(call);
  });
}

void Session::Ping() { nghttp2_submit_ping(http2_.get(), 0, nullptr); }

void Session::AskToLeave() {
  leaving_ = true;
  nghttp2_submit_shutdown_notice(http2_.get());
}

void Session::StopTakingCalls() {
  if (std::exchange(stopped_, true)) return;
  nghttp2_submit_goaway(http2_.get(), 0, nghttp2_session_get_last_proc_stream_id(http2_.get()),
                        NGHTTP2_NO_ERROR, nullptr, 0);
  calls_.ForEach({kReader, kEvent}, [&](Call& call) {
    if (!call.ended) End(call, absl::UnavailableError("the server is closing this connection"));
  });
}

}  // namespace adrank
