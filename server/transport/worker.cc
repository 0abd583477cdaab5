#include "server/transport/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <system_error>

#include "core/model/limits.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

using namespace std::chrono_literals;

// How long one connection or one long call keeps the worker. It is about a hundred small calls,
// whose replies then share a write, and little beside a network's delay.
constexpr Duration kTurn = 200us;

Instant Now() { return std::chrono::steady_clock::now(); }

Duration FromSeconds(double seconds) {
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

Worker::Worker(const TransportOptions& options, size_t index, PortStats& stats,
               const HandlerFactory& make_handler, TlsContextSource tls)
    : state_{options, stats},
      peer_timeout_(FromSeconds(options.peer_timeout_seconds)),
      memory_limit_bytes_(static_cast<size_t>(options.worker_buffer_mebibytes) << 20),
      tls_(std::move(tls)),
      handlers_{make_handler(kHandlersPerWorker * index + kShortLane),
                make_handler(kHandlersPerWorker * index + kLongLane)},
      last_heartbeat_(Now()) {
  static_assert(kHandlersPerWorker == kLaneCount);
  if (uses_tls()) buffers_.decrypted.resize(Buffers::kReadBytes + TlsFilter::kRecordBytes);
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  mail_in_ = Descriptor(ends[0]);
  mail_out_ = Descriptor(ends[1]);

  const Owned<event_config, event_config_free> config(event_config_new());
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
  base_.reset(event_base_new_with_config(config.get()));
  if (base_ == nullptr) throw std::system_error(errno, std::generic_category());
  mail_.reset(event_new(
      base(), mail_in_.get(), EV_READ | EV_PERSIST,
      [](evutil_socket_t, int16_t, void* self) { static_cast<Worker*>(self)->OnMail(); }, this));
  event_add(mail_.get(), nullptr);
  heartbeat_.reset(event_new(
      base(), -1, EV_PERSIST,
      [](evutil_socket_t, int16_t, void* self) { static_cast<Worker*>(self)->OnHeartbeat(); },
      this));
  const timeval second = {1, 0};
  event_add(heartbeat_.get(), &second);
}

Worker::~Worker() {
  for (const auto& connection : AllConnections()) connection->Close(std::nullopt);
}

void Worker::Adopt(Descriptor socket) {
  ++connection_count_;
  Post(socket.Release());
}

// A pipe keeps a write of this size whole, and holds thousands of them.
void Worker::Post(int message) {
  std::ignore = TEMP_FAILURE_RETRY(write(mail_out_.get(), &message, sizeof(message)));
}

void Worker::OnHeartbeat() {
  last_heartbeat_ = Now();
  trouble_log_.Update(state_.stats, last_heartbeat_);
}

void Worker::OnMail() {
  std::array<int, 16> messages = {};
  const ssize_t size = read(mail_in_.get(), messages.data(), sizeof(messages));
  state_.now = Now();
  for (const int message : std::span(messages).first(std::max<ssize_t>(size, 0) / sizeof(int))) {
    switch (message) {
      case kSetNotServing:
        state_.serving = false;
        for (const auto& connection : AllConnections()) connection->AnnounceNotServing();
        break;
      case kDrain:
        draining_ = true;
        for (const auto& connection : AllConnections()) connection->Retire();
        break;
      case kStop:
        stopped_ = true;
        for (const auto& connection : AllConnections()) connection->Close(std::nullopt);
        break;
      default:
        Open(Descriptor(message));
    }
  }
}

// At the limit, the oldest connection that has never made a call makes room for the new one. So
// silent peers cannot keep callers out, and no newcomer can push a caller out.
void Worker::Open(Descriptor socket) {
  state_.stats.accepted.Add();
  state_.stats.connections.Add();
  // The spread keeps clients that connected together from reconnecting together.
  const double age_seconds =
      state_.options.max_connection_age_seconds * std::uniform_real_distribution(0.9, 1.1)(random_);
  yet_to_call_.push_back(
      std::make_shared<Connection>(*this, std::move(socket), FromSeconds(age_seconds)));
  yet_to_call_.back()->self_ = std::prev(yet_to_call_.end());
  if (std::ssize(callers_) + std::ssize(yet_to_call_) > state_.options.max_connections) {
    yet_to_call_.front()->Close(kOverLimit);
  }
}

void Worker::Forget(Connection& connection) {
  closed_.splice(closed_.end(), connection.has_called_ ? callers_ : yet_to_call_, connection.self_);
  state_.stats.connections.Add(-1);
  --connection_count_;
}

std::vector<std::shared_ptr<Connection>> Worker::AllConnections() const {
  std::vector all(callers_.begin(), callers_.end());
  all.insert(all.end(), yet_to_call_.begin(), yet_to_call_.end());
  return all;
}

void Worker::Schedule(Connection& connection) {
  const Session& session = *connection.session();
  if (session.called() && !std::exchange(connection.has_called_, true)) {
    callers_.splice(callers_.end(), yet_to_call_, connection.self_);
  }
  for (const Phase turn : {kShortTurn, kLongTurn, kRoom}) {
    if (session.Wants(turn) && !std::exchange(connection.in_line_[turn], true)) {
      lines_[turn].push_back(*connection.self_);
    }
  }
}

// Memory is taken back from the connections that hold the most, weighted by how long each has kept
// the server waiting, so that a stalled client goes before a busy one.
void Worker::EnforceMemoryLimit() {
  if (state_.buffered_bytes() <= memory_limit_bytes_) return;
  std::vector<std::pair<double, std::shared_ptr<Connection>>> holders;
  for (auto& connection : AllConnections()) {
    if (connection->held_bytes() == 0) continue;
    const Duration wait = std::clamp<Duration>(connection->LongestWaitForPeer(), 10ms, 1s);
    const double blame =
        static_cast<double>(connection->held_bytes()) * static_cast<double>(wait.count());
    holders.emplace_back(blame, std::move(connection));
  }
  std::ranges::sort(holders, std::greater());
  for (const auto& [blame, connection] : holders) {
    // Stopping right at the limit would bring the next read back here.
    if (state_.buffered_bytes() <= memory_limit_bytes_ / 8 * 7) break;
    connection->GiveUpMemory();
  }
  // The allocator may keep freed memory for seconds, in which such clients fill as much again.
  ReturnFreedMemory();
}

// Large requests may fill a quarter of the memory, and one message more. The rest is for small
// requests, for the first windows of the large ones that wait, and for replies.
bool Worker::HasRoom() const { return state_.granted_bytes < memory_limit_bytes_ / 4; }

void Worker::Run() {
  while (!stopped_ && !(draining_ && connection_count_ == 0)) Turn(true);
}

void Worker::Turn(bool may_sleep) {
  Poll(may_sleep && served_.empty() && lines_[kShortTurn].empty() && lines_[kLongTurn].empty() &&
       (lines_[kRoom].empty() || !HasRoom()));
  ServeShortCalls();
  ServeLongCall();
}

void Worker::Poll(bool may_sleep) {
  handshake_turn_ = true;
  event_base_loop(base(), EVLOOP_ONCE | (may_sleep ? 0 : EVLOOP_NONBLOCK));
  closed_.clear();
  for (auto& connection : served_) lines_[kShortTurn].push_back(std::move(connection));
  served_.clear();
  GrantRoom();
  state_.now = last_poll_ = Now();
}

// The first connection in line that still wants its turn, or null. It stays marked as in line.
std::shared_ptr<Connection> Worker::Next(Phase turn) {
  for (Line& line = lines_[turn]; !line.empty();) {
    std::shared_ptr<Connection> connection = std::move(line.front());
    line.pop_front();
    if (!connection->closed() && connection->session()->Wants(turn)) return connection;
    connection->in_line_[turn] = false;
  }
  return nullptr;
}

void Worker::GrantRoom() {
  while (HasRoom()) {
    const std::shared_ptr<Connection> connection = Next(kRoom);
    if (connection == nullptr) return;
    // Alone in line, it gets all its grants in one write.
    do {
      connection->session()->GrantRoom();
    } while (lines_[kRoom].empty() && HasRoom() && connection->session()->Wants(kRoom));
    connection->in_line_[kRoom] = false;
    connection->Flush();
  }
}

void Worker::ServeShortCalls() {
  while (state_.now < last_poll_ + kTurn) {
    std::shared_ptr<Connection> connection = Next(kShortTurn);
    if (connection == nullptr) return;
    Session& session = *connection->session();
    const Instant end = state_.now + kTurn;
    do {
      if (std::optional<Job> job = session.TakeJob(kShortLane)) {
        Answer(*connection, *job, kNeverGiveWay);
      }
    } while (session.Wants(kShortTurn) && state_.now < end);
    const bool wants_more = connection->in_line_[kShortTurn] = session.Wants(kShortTurn);
    connection->Flush();
    if (wants_more) served_.push_back(std::move(connection));
    EnforceMemoryLimit();
    state_.now = Now();
  }
}

void Worker::ServeLongCall() {
  const std::shared_ptr<Connection> connection = Next(kLongTurn);
  if (connection == nullptr) return;
  if (std::optional<Job> job = connection->session()->TakeJob(kLongLane)) {
    Instant end = state_.now + kTurn;
    Answer(*connection, *job, [&] {
      if (Now() < end) return absl::OkStatus();
      Poll(false);
      ServeShortCalls();
      end = state_.now + kTurn;
      if (connection->closed() || !connection->session()->IsAwaited(*job)) {
        return absl::CancelledError();
      }
      return state_.now < job->deadline
                 ? absl::OkStatus()
                 : absl::DeadlineExceededError("the deadline passed while the call ran");
    });
  }
  connection->in_line_[kLongTurn] = false;
  connection->Flush();
  EnforceMemoryLimit();
}

void Worker::Answer(Connection& connection, Job& job, GiveWay give_way) {
  // Room for the reply to a usual Rank.
  constexpr size_t kUsualReplyBytes = 250;
  absl::Status status;
  if (job.encoding != Encoding::kIdentity) {
    const bool is_short = job.lane == kShortLane;
    absl::StatusOr<std::string> inflated =
        Inflate(job.encoding, job.request, is_short ? ShortRequestBytes(job.rpc) : kMaxMessageBytes,
                give_way);
    if (is_short && absl::IsResourceExhausted(inflated.status())) {
      state_.now = Now();
      return connection.session()->Postpone(std::move(job));
    }
    status = inflated.status();
    if (status.ok()) job.request = *std::move(inflated);
  }
  std::string reply;
  reply.reserve(kUsualReplyBytes);
  reply.resize(kPrefixBytes);
  if (status.ok()) status = handlers_[job.lane]->Handle(job.rpc, job.request, reply, give_way);
  state_.now = Now();
  if (!connection.closed()) connection.session()->Finish(job, status, std::move(reply));
}

}  // namespace adrank
