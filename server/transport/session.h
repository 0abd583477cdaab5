// gRPC on one HTTP/2 connection: bytes in, jobs for the worker, and bytes out. It has no socket.
#pragma once

#include <nghttp2/nghttp2.h>

#include <optional>
#include <string>
#include <string_view>

#include "server/transport/call_table.h"
#include "server/transport/owned.h"

namespace adrank {

// An AdService call on its way through a handler. Its stream may close in the meantime.
struct Job {
  int32_t stream;
  Rpc rpc;
  Lane lane;
  Encoding encoding;  // Of this message.
  Instant arrived;
  Instant started;
  Instant deadline;
  std::string request;
};

// session.cc has the connection as a whole, session_requests.cc what comes in, and
// session_replies.cc what goes out. Health and reflection are answered as they arrive.
class Session {
 public:
  explicit Session(WorkerState& worker);

  // Returns false if the bytes are not HTTP/2, or are a flood.
  bool Receive(std::string_view bytes);
  // Appends what there is to send, until `out` has `enough`. Returns whether there may be more.
  bool Send(std::string& out, size_t enough);

  // Whether a call waits for a turn of that phase, and may have it. A client that leaves replies
  // unread gets no more, and one with large requests under way gets room for no more.
  bool Wants(Phase turn) const;
  // The next call of `lane`, or nothing if that one was too late and has been refused.
  std::optional<Job> TakeJob(Lane lane);
  bool IsAwaited(const Job& job) const { return Find(job.stream) != nullptr; }
  // Puts back a job that has turned out to be long.
  void Postpone(Job job);
  // `reply` starts with room for its prefix.
  void Finish(const Job& job, const absl::Status& status, std::string reply);
  // Lets the client send the rest of the first request in kRoom.
  void GrantRoom();
  // Frees the requests that have not started.
  void RefuseWaitingCalls();

  // Tells the Watches that `serving` has become false.
  void AnnounceNotServing();
  void Ping();
  // A graceful end has two steps. The first GOAWAY asks for no new calls. The second follows when
  // the client has seen it, or on StopTakingCalls, and says which calls will be answered.
  void AskToLeave();
  void StopTakingCalls();

  const CallTable& calls() const { return calls_; }
  bool greeted() const { return greeted_; }  // The client's first SETTINGS have come.
  bool called() const { return called_; }
  bool broken() const { return broken_; }  // A GOAWAY with an error has been sent.
  bool done() const { return stopped_ && calls_.empty(); }
  uint64_t shed_count() const { return shed_count_; }

 private:
  // HTTP/2's default window for a stream. A larger request needs GrantRoom.
  static constexpr size_t kFirstWindowBytes = NGHTTP2_INITIAL_WINDOW_SIZE;
  // In HTTP/2's way of counting. It is twice what gRPC's own servers take.
  static constexpr uint32_t kMaxHeaderBytes = 16 << 10;
  static constexpr size_t kMaxUnreadBytes = 2 << 20;

  static const nghttp2_session_callbacks* Callbacks();
  Call* Find(int32_t stream) const;
  void OnFrame(const nghttp2_frame& frame);
  void OnFrameSent(const nghttp2_frame& frame);
  void OnStreamClosed(Call& call);

  bool OnHeader(Call& call, std::string_view name, std::string_view value);
  void OnHeadersEnd(Call& call);
  void OnData(Call& call, std::string_view bytes);
  void OnPrefix(Call& call);
  void OnRequestEnd(Call& call);
  bool ParseSmallRequest(Call& call, google::protobuf::MessageLite& request);
  void AnswerHealth(Call& call);
  void AnswerReflection(Call& call);

  void Reply(Call& call, std::string framed);
  void Reply(Call& call, const google::protobuf::MessageLite& message);
  void ReplyHealth(Call& call);
  void End(Call& call, const absl::Status& status, std::string_view http_status = "200");
  void Refuse(Call& call, Refusal cause, const absl::Status& status,
              std::string_view http_status = "200");
  void Shed(Call& call);
  void Resume(Call& call);
  ssize_t ReadReply(Call& call, char* buffer, size_t room, uint32_t& flags);

  WorkerState& worker_;
  CallTable calls_;
  Owned<nghttp2_session, nghttp2_session_del> http2_;
  Call* reading_headers_ = nullptr;
  size_t unread_bytes_ = 0;
  size_t schema_bytes_this_read_ = 0;
  uint64_t shed_count_ = 0;
  bool greeted_ = false;
  bool called_ = false;
  bool leaving_ = false;
  bool stopped_ = false;
  bool broken_ = false;
};

}  // namespace adrank
