#include "server/transport/call_table.h"

#include <algorithm>

namespace adrank {
namespace {

// A Call, and nghttp2's record of its stream.
constexpr size_t kBytesPerCall = 640;

// With less work than this ahead, nothing is shed: it would gain the other calls next to nothing.
constexpr Duration kNoBacklog = std::chrono::milliseconds(1);

bool IsTurn(Phase phase) { return phase == kShortTurn || phase == kLongTurn; }

}  // namespace

CallTable::~CallTable() {
  for (std::list<Call>& calls : phases_) {
    while (!calls.empty()) Close(calls.front());
  }
}

Call& CallTable::Open(int32_t stream) {
  Call& call = phases_[kRequest].emplace_back();
  call.self = std::prev(phases_[kRequest].end());
  call.stream = stream;
  call.since = worker_.now;
  Recount(call);
  return call;
}

void CallTable::MoveTo(Call& call, Phase phase) {
  const Phase old = std::exchange(call.phase, phase);
  if (old == phase) return;
  phases_[phase].splice(phases_[phase].end(), phases_[old], call.self);
  call.since = worker_.now;
  if (IsTurn(old)) {
    worker_.backlog[old] -= call.expected_work;
    if (phases_[old].empty()) --worker_.contenders[old];
  }
  if (IsTurn(phase)) {
    call.expected_work = lanes_[phase].usual_work;
    worker_.backlog[phase] += call.expected_work;
    if (phases_[phase].size() == 1) ++worker_.contenders[phase];
  }
  if (phase >= kHandler) {
    if (std::exchange(call.admitted, false)) --lanes_[call.lane].admitted;
    granted_bytes_ -= call.granted_bytes;
    worker_.granted_bytes -= std::exchange(call.granted_bytes, 0);
  }
}

void CallTable::Close(Call& call) {
  if (call.is_ad_call() && !call.ended) {
    worker_.stats.calls[call.rpc()].Count(worker_.now >= call.deadline
                                              ? absl::StatusCode::kDeadlineExceeded
                                              : absl::StatusCode::kCancelled);
  }
  MoveTo(call, kReader);
  held_bytes_ -= call.held_bytes;
  worker_.stats.buffered_bytes.Add(-static_cast<double>(call.held_bytes));
  phases_[kReader].erase(call.self);
}

bool CallTable::empty() const { return std::ranges::all_of(phases_, &std::list<Call>::empty); }

void CallTable::Recount(Call& call) {
  const size_t bytes = kBytesPerCall + call.request.capacity() + call.reply.capacity();
  const size_t before = std::exchange(call.held_bytes, bytes);
  held_bytes_ += bytes - before;
  worker_.stats.buffered_bytes.Add(static_cast<double>(static_cast<int64_t>(bytes - before)));
}

void CallTable::Grant(Call& call) {
  call.granted_bytes = LengthIn(call.prefix);
  granted_bytes_ += call.granted_bytes;
  worker_.granted_bytes += call.granted_bytes;
  // Growing the old buffer could double it.
  std::string whole;
  whole.reserve(call.granted_bytes);
  whole.append(call.request).swap(call.request);
  Recount(call);
  MoveTo(call, kRequest);
}

Duration CallTable::LongestWaitForPeer() const {
  Duration longest = {};
  for (const Phase phase : {kRequest, kReader}) {
    if (Any(phase)) longest = std::max(longest, worker_.now - phases_[phase].front().since);
  }
  return longest;
}

// Both tests ask whether
//
//   2 x wait + work <= timeout,
//
// so that a call which waits has as long again for its way back, and for a wrong guess of its work.
// Calls that were answered at the very end of their time would be lost with their work.
//
// Connections take turns. So a call waits for those ahead of it on its own connection, and for
// about as much from each other connection, but never for more than all that is waiting.
bool CallTable::Admit(Call& call, Lane lane) {
  LaneLoad& load = lanes_[lane];
  const Duration own = load.admitted * load.usual_work;
  const Duration rounds = (own + load.usual_work) * worker_.contenders[lane];
  const Duration wait = std::max(own, std::min(rounds, worker_.backlog[lane]));
  // A connection's first call in line is always taken, so that the guess of its work stays fresh.
  if (load.admitted > 0 && wait > kNoBacklog &&
      2 * wait + load.usual_work > call.deadline - worker_.now) {
    return false;
  }
  call.lane = lane;
  call.admitted = true;
  ++load.admitted;
  return true;
}

bool CallTable::IsTooLate(const Call& call) const {
  const Duration waited = worker_.now - call.since;
  return worker_.backlog[call.phase] - call.expected_work > kNoBacklog &&
         waited + lanes_[call.phase].usual_work > call.deadline - worker_.now;
}

void CallTable::Learn(Lane lane, Duration work) {
  // A new sample has a weight of one in this many.
  constexpr int kMemory = 4;
  LaneLoad& load = lanes_[lane];
  // One slow call alone is more likely a worker that lost its CPU, and must not make it shed.
  const Duration sample = std::min(work, std::exchange(load.last_work, work));
  load.usual_work += (sample - load.usual_work) / kMemory;
}

}  // namespace adrank
