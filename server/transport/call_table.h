// The calls of one connection: what each waits for, how much memory they hold, and whether another
// can be answered in time. It knows no HTTP/2.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <list>
#include <string>

#include "core/base/status.h"
#include "server/process/options.h"
#include "server/transport/grpc_protocol.h"
#include "server/transport/port_stats.h"

namespace adrank {

using Duration = std::chrono::steady_clock::duration;
using Instant = std::chrono::steady_clock::time_point;

// A short call runs from start to end. A long one gives way to short ones as it goes.
enum Lane : uint8_t { kShortLane, kLongLane, kLaneCount };

// The largest request of the short lane. A Rank of 10,000 numeric ids is short, since most of its
// work cannot be interrupted.
inline size_t ShortRequestBytes(Rpc rpc) { return rpc == kRank ? 256 << 10 : 32 << 10; }

// What all connections of one worker share. It belongs to the worker's thread.
struct WorkerState {
  size_t buffered_bytes() const { return static_cast<size_t>(stats.buffered_bytes.value()); }

  const TransportOptions options;
  PortStats& stats;
  // The clock as the worker last read it, which it does around everything that takes time.
  Instant now = std::chrono::steady_clock::now();
  bool serving = true;
  // The sizes of the large requests that have been given room and have not started.
  size_t granted_bytes = 0;
  // For each lane, the expected work of the waiting calls, and the connections that have any.
  std::array<Duration, kLaneCount> backlog = {};
  std::array<int64_t, kLaneCount> contenders = {};
};

// The methods of AdService have the values of Rpc.
enum Method : uint8_t { kHealthCheck = kRpcCount, kHealthWatch, kReflection, kUnknownMethod };

// What a call waits for.
enum Phase : uint8_t {
  kShortTurn = kShortLane,
  kLongTurn = kLongLane,
  kRoom,     // Its request is larger than a stream's first window, and needs memory set aside.
  kRequest,  // The client has yet to send it.
  kHandler,
  kReader,  // The client has yet to take the reply.
  kEvent,   // It is a Watch or a reflection stream with nothing to send.
  kPhaseCount
};

// One HTTP/2 stream.
struct Call {
  bool is_ad_call() const { return method < kHealthCheck; }
  Rpc rpc() const { return static_cast<Rpc>(method); }

  // From its headers.
  int32_t stream = 0;
  Method method = kUnknownMethod;
  Encoding encoding = Encoding::kIdentity;
  bool is_post = false;
  bool is_grpc = false;
  bool bad_timeout = false;
  size_t header_bytes = 0;
  Instant deadline = Instant::max();

  // The request. What comes once `reading` is false is dropped.
  bool reading = true;
  Prefix prefix = {};
  size_t prefix_bytes = 0;
  std::string request;

  // The reply. Trailers with `status` follow it once the call has `ended`.
  bool responding = false;
  bool deferred = false;
  bool ended = false;
  std::string reply;
  size_t reply_bytes_sent = 0;
  absl::Status status;
  bool watches_server = false;

  // The table's own.
  std::list<Call>::iterator self;
  Phase phase = kRequest;
  Instant since;
  Lane lane = kShortLane;
  bool admitted = false;
  Duration expected_work = {};
  size_t held_bytes = 0;
  size_t granted_bytes = 0;
};

// Each phase is a list in order of entry, so its first call has waited longest.
class CallTable {
 public:
  explicit CallTable(WorkerState& worker) : worker_(worker) {}
  CallTable(const CallTable&) = delete;
  CallTable& operator=(const CallTable&) = delete;
  ~CallTable();

  Call& Open(int32_t stream);
  void MoveTo(Call& call, Phase phase);
  // An AdService call that has not ended counts as cancelled or expired.
  void Close(Call& call);

  // `visit(call)` may move the call, but not to a phase that is later in `phases`.
  template <typename Visit>
  void ForEach(std::initializer_list<Phase> phases, Visit visit) {
    for (const Phase phase : phases) {
      for (auto next = phases_[phase].begin(); next != phases_[phase].end();) visit(*next++);
    }
  }
  Call& First(Phase phase) { return phases_[phase].front(); }
  bool Any(Phase phase) const { return !phases_[phase].empty(); }
  bool empty() const;

  // Call it after the buffers of `call` have changed.
  void Recount(Call& call);
  size_t held_bytes() const { return held_bytes_; }

  // Sets memory aside for the whole request of a call in kRoom.
  void Grant(Call& call);
  size_t granted_bytes() const { return granted_bytes_; }

  // For how long the client has owed the rest of a request, or has left a reply unread.
  Duration LongestWaitForPeer() const;

  // Whether `call`, whose prefix has come, can expect its turn in time. If so, it joins `lane`.
  bool Admit(Call& call, Lane lane);
  // Whether the turn of `call` has come so late that others are better served.
  bool IsTooLate(const Call& call) const;
  // Notes how long a handler took, as the guess for the connection's next calls.
  void Learn(Lane lane, Duration work);

 private:
  struct LaneLoad {
    int64_t admitted = 0;
    Duration usual_work = {};
    Duration last_work = {};
  };

  WorkerState& worker_;
  std::array<std::list<Call>, kPhaseCount> phases_;
  std::array<LaneLoad, kLaneCount> lanes_;
  size_t held_bytes_ = 0;
  size_t granted_bytes_ = 0;
};

}  // namespace adrank
