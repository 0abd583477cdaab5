// The data port on the gRPC library, with its threads, health and reflection. It is the reference
// for the native port, and a way out should that fail with some client.
#include <condition_variable>
#include <mutex>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "core/model/limits.h"
#include "server/transport/data_port.h"
#include "server/transport/grpc_protocol.h"
#include "server/transport/library_server.h"
#include "server/transport/standard_services.h"

namespace adrank {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Service = v1::AdService;
using RawService = Service::WithRawCallbackMethod_Rank<Service::WithRawCallbackMethod_RankBatch<
    Service::WithRawCallbackMethod_Bill<Service::Service>>>;

class LibraryPort final : public DataPort, public RawService {
 public:
  using Context = grpc::CallbackServerContext;
  using Bytes = grpc::ByteBuffer;

  explicit LibraryPort(int workers) : DataPort(workers), busy_seconds_(workers) {}
  ~LibraryPort() override { Shutdown(0s); }

  absl::Status Open(const TransportOptions& options, const Tls& tls,
                    const HandlerFactory& make_handler) {
    for (int i = 0; i < options.workers; ++i) {
      handlers_.push_back(make_handler(kHandlersPerWorker * i));
      idle_.push_back(i);
    }
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    builder.RegisterService(this).SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, options.max_streams);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               static_cast<int>(options.max_connection_age_seconds * 1000));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 30'000);
    // Find dead peers, and let clients do the same without being cut off for pinging.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    ADRANK_ASSIGN_OR_RETURN(port_, Listen(builder, options.listen, tls.DataCredentials(), server_));
    server_->GetHealthCheckService()->SetServingStatus(std::string(kAdServiceName), true);
    return absl::OkStatus();
  }

  void SetNotServing() override { server_->GetHealthCheckService()->SetServingStatus(false); }

  // The library cannot end a health Watch, so one that stays open lasts for the whole drain.
  void Shutdown(std::chrono::duration<double> drain) override {
    if (server_ == nullptr) return;
    server_->Shutdown(std::chrono::system_clock::now() + ceil<std::chrono::nanoseconds>(drain));
    server_.reset();
  }

  std::vector<double> BusySeconds() const override {
    const std::lock_guard lock(mutex_);
    return busy_seconds_;
  }

  grpc::ServerUnaryReactor* Rank(Context* context, const Bytes* in, Bytes* out) override {
    return Answer(kRank, *context, *in, *out);
  }
  grpc::ServerUnaryReactor* RankBatch(Context* context, const Bytes* in, Bytes* out) override {
    return Answer(kRankBatch, *context, *in, *out);
  }
  grpc::ServerUnaryReactor* Bill(Context* context, const Bytes* in, Bytes* out) override {
    return Answer(kBill, *context, *in, *out);
  }

 private:
  // Whichever thread of the library has the call borrows a worker's handler and counters.
  grpc::ServerUnaryReactor* Answer(Rpc rpc, Context& context, const Bytes& in, Bytes& out) {
    const Clock::time_point arrived = Clock::now();
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return !idle_.empty(); });
    const size_t worker = idle_.back();
    idle_.pop_back();
    lock.unlock();

    const Clock::time_point started = Clock::now();
    grpc::Slice request;
    std::string reply;
    absl::Status status = absl::DeadlineExceededError("the deadline passed while the call waited");
    if (!in.DumpToSingleSlice(&request).ok()) {
      status = absl::InternalError("the message cannot be read");
    } else if (context.deadline() > std::chrono::system_clock::now()) {
      const std::string_view bytes(reinterpret_cast<const char*>(request.begin()), request.size());
      status = handlers_[worker]->Handle(rpc, bytes, reply, kNeverGiveWay);
    }
    const Clock::time_point ended = Clock::now();
    CallStats& stats = stats_[worker].calls[rpc];
    stats.Count(status.code());
    stats.queued.Add(started - arrived);
    stats.latency.Add(ended - arrived);

    lock.lock();
    busy_seconds_[worker] += std::chrono::duration<double>(ended - started).count();
    idle_.push_back(worker);
    lock.unlock();
    freed_.notify_one();

    const grpc::Slice slice(reply);
    Bytes(&slice, 1).Swap(&out);
    grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
    reactor->Finish(
        {static_cast<grpc::StatusCode>(status.code()), std::string(ShortMessage(status))});
    return reactor;
  }

  std::vector<std::unique_ptr<Handler>> handlers_;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<size_t> idle_;
  std::vector<double> busy_seconds_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DataPort>> OpenLibraryPort(const TransportOptions& options,
                                                          const Tls& tls,
                                                          const HandlerFactory& make_handler) {
  auto port = std::make_unique<LibraryPort>(options.workers);
  ADRANK_RETURN_IF_ERROR(port->Open(options, tls, make_handler));
  return port;
}

}  // namespace adrank
