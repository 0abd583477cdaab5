// The data port on our own workers, with one more thread that accepts connections for them.
#include <absl/time/time.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <future>
#include <span>
#include <thread>

#include "server/process/threads.h"
#include "server/transport/data_port.h"
#include "server/transport/listener.h"
#include "server/transport/worker.h"

namespace adrank {
namespace {

using namespace std::chrono_literals;

// Connections that have been accepted over the limit, and wait for a worker to make room or not.
constexpr int kConnectionsInTransit = 8;

// The connections that the limit on descriptors allows, after raising it as far as it goes.
int AffordableConnections(int workers) {
  // For the admin and metrics ports, the files that are reloaded and written, and the gRPC library.
  constexpr int64_t kKeptDescriptors = 112;
  // Its epoll, and the pipes for its mail and for libevent's signals.
  constexpr int64_t kDescriptorsPerWorker = 5;
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised = {limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return static_cast<int>(static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX)) -
                          kKeptDescriptors - kConnectionsInTransit -
                          kDescriptorsPerWorker * workers);
}

class NativePort final : public DataPort {
 public:
  explicit NativePort(int workers) : DataPort(workers) {}
  ~NativePort() override { Shutdown(0s); }

  absl::Status Open(TransportOptions options, const Tls& tls, const HandlerFactory& make_handler) {
    const int affordable = AffordableConnections(options.workers);
    if (affordable < options.workers) {
      return Invalid("the limit on open files leaves none for connections; raise it by {} or more",
                     options.workers - affordable);
    }
    if (affordable < options.max_connections) {
      spdlog::warn("the limit on open files allows only {} connections", affordable);
    }
    options.max_connections =
        std::max(1, std::min(affordable, options.max_connections) / options.workers);
    connection_limit_ = options.max_connections * options.workers;

    ADRANK_ASSIGN_OR_RETURN(const Address address, Address::Parse(options.listen));
    ADRANK_ASSIGN_OR_RETURN(port_, listener_.Open(address));
    TlsContextSource context;
    if (tls.DataContext() != nullptr) context = [&tls] { return tls.DataContext(); };
    for (PortStats& stats : stats_) {
      Start(threads_.emplace_back(
          std::make_unique<Worker>(options, threads_.size(), stats, make_handler, context)));
    }
    acceptor_ = std::thread([this] {
      NameThread("acceptor");
      Accept();
    });
    return absl::OkStatus();
  }

  void SetNotServing() override {
    for (const WorkerThread& thread : threads_) thread.worker->SetNotServing();
  }

  void Shutdown(std::chrono::duration<double> drain) override {
    if (!acceptor_.joinable()) return;
    eventfd_write(stop_accepting_.get(), 1);
    acceptor_.join();
    listener_.Close();
    const auto deadline = std::chrono::steady_clock::now() + drain;
    for (const WorkerThread& thread : threads_) thread.worker->Drain();
    for (const WorkerThread& thread : threads_) thread.done.wait_until(deadline);
    for (const WorkerThread& thread : threads_) thread.worker->Stop();
    for (const WorkerThread& thread : threads_) thread.done.wait();
  }

  std::vector<double> BusySeconds() const override {
    std::vector<double> seconds;
    seconds.reserve(threads_.size());
    for (const WorkerThread& thread : threads_) {
      // The clock of a thread that has ended cannot be read, and a counter must not fall.
      if (timespec used = {}; clock_gettime(thread.cpu_clock, &used) == 0) {
        thread.busy = absl::ToDoubleSeconds(absl::DurationFromTimespec(used));
      }
      seconds.push_back(thread.busy);
    }
    return seconds;
  }

  std::vector<std::chrono::nanoseconds> Silences() const override {
    std::vector<std::chrono::nanoseconds> silences;
    silences.reserve(threads_.size());
    for (const WorkerThread& thread : threads_) {
      const Instant heartbeat = thread.worker->last_heartbeat();
      silences.push_back(std::chrono::steady_clock::now() - heartbeat);
    }
    return silences;
  }

  int connection_limit() const override { return connection_limit_; }
  int64_t accept_failures() const override { return accept_failures_; }

 private:
  struct WorkerThread {
    explicit WorkerThread(std::unique_ptr<Worker> owned) : worker(std::move(owned)) {}

    std::unique_ptr<Worker> worker;
    std::future<void> done;
    clockid_t cpu_clock = {};
    mutable std::atomic<double> busy = 0;
    std::jthread thread;
  };

  static void Start(WorkerThread& started) {
    std::promise<void> done;
    started.done = done.get_future();
    started.thread = std::jthread([&worker = *started.worker, done = std::move(done)]() mutable {
      NameThread("worker");
      worker.Run();
      done.set_value();
    });
    pthread_getcpuclockid(started.thread.native_handle(), &started.cpu_clock);
  }

  void Accept() {
    // Out of descriptors, the listener stays ready, and asking again at once would spin.
    constexpr auto kPauseAfterFailure = 20ms;
    std::vector<pollfd> waits = {{stop_accepting_.get(), POLLIN, 0}};
    for (const Descriptor& socket : listener_.sockets()) waits.push_back({socket.get(), POLLIN, 0});
    bool failing = false;
    while (poll(waits.data(), waits.size(), -1) < 0 || waits.front().revents == 0) {
      for (const pollfd& wait : std::span(waits).subspan(1)) {
        if (wait.revents == 0) continue;
        const int error = AcceptOne(wait.fd);
        const bool failed = error != 0 && error != EAGAIN && error != ECONNABORTED;
        if (std::exchange(failing, failed) != failed && failed) {
          spdlog::error("cannot accept connections for now: {}",
                        std::generic_category().message(error));
        }
        if (!failed) continue;
        ++accept_failures_;
        std::this_thread::sleep_for(kPauseAfterFailure);
      }
    }
  }

  // Gives a connection to the worker that has the fewest. Returns 0 or an errno.
  int AcceptOne(int listening) {
    int total = 0;
    Worker* chosen = nullptr;
    // Ties go round, or clients that come one after another would all meet the same worker.
    ++first_choice_;
    for (size_t i = 0; i < threads_.size(); ++i) {
      Worker& worker = *threads_[(first_choice_ + i) % threads_.size()].worker;
      total += worker.connection_count();
      if (chosen == nullptr || worker.connection_count() < chosen->connection_count()) {
        chosen = &worker;
      }
    }
    if (total >= connection_limit_ + kConnectionsInTransit) {
      std::this_thread::sleep_for(200us);
      return EAGAIN;
    }
    Descriptor socket(accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.get() < 0) return errno;
    chosen->Adopt(std::move(socket));
    return 0;
  }

  Listener listener_;
  int connection_limit_ = 0;
  std::deque<WorkerThread> threads_;
  const Descriptor stop_accepting_{eventfd(0, EFD_CLOEXEC)};
  size_t first_choice_ = 0;
  std::atomic<int64_t> accept_failures_ = 0;
  std::thread acceptor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DataPort>> OpenNativePort(const TransportOptions& options,
                                                         const Tls& tls,
                                                         const HandlerFactory& make_handler) {
  auto port = std::make_unique<NativePort>(options.workers);
  ADRANK_RETURN_IF_ERROR(port->Open(options, tls, make_handler));
  return port;
}

}  // namespace adrank
