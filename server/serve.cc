#include "server/serve.h"

#include <absl/time/time.h>
#include <prometheus/exposer.h>
#include <prometheus/registry.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "core/model/limits.h"
#include "server/admin_service.h"
#include "server/endpoint/address.h"
#include "server/exposure.h"
#include "server/telemetry/metrics.h"
#include "server/transport/ad_handler.h"

namespace adrank {
namespace {

using Seconds = std::chrono::duration<double>;

class Signals {
 public:
  Signals() {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&set_);
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  int Wait() const { return sigwaitinfo(&set_, nullptr); }

  // SIGINT cuts it short, and other signals do not.
  void Sleep(Seconds length) const {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point end = Clock::now() + std::chrono::ceil<Clock::duration>(length);
    for (Clock::time_point now = Clock::now(); now < end; now = Clock::now()) {
      const timespec left = absl::ToTimespec(absl::FromChrono(end - now));
      if (sigtimedwait(&set_, nullptr, &left) == SIGINT) return;
    }
  }

 private:
  sigset_t set_ = {};
};

absl::StatusOr<prometheus::Exposer*> Expose(const std::string& address) {
  try {
    // Never destroyed, because its threads take two seconds to notice.
    static auto* const exposer = new prometheus::Exposer(address);
    return exposer;
  } catch (const std::exception&) {
    return absl::UnavailableError(fmt::format("cannot listen on {} for metrics", address));
  }
}

// `address` has passed CheckExposure.
std::string WithPort(const std::string& address, int port) {
  return Address{Address::Parse(address)->host, port}.ToString();
}

}  // namespace

absl::Status Serve(const ServerOptions& options) {
  const Signals signals;
  ADRANK_RETURN_IF_ERROR(CheckExposure(options));
  InitGrpc();

  const size_t handler_count = Transport::HandlerCount(options.transport);
  SeriesNames app_names("(unknown)", options.max_app_series);
  SeriesNames policy_names("(default)", 2 * kMaxNamedPolicies);
  Tls tls(options.security);
  Refresher refresher(options.files, tls.Sources(), handler_count, app_names, policy_names);
  ADRANK_RETURN_IF_ERROR(refresher.Start());

  DecisionLog decision_log(options.decision_log);
  std::vector<DecisionSampler*> samplers(handler_count);
  if (!options.decision_log.folder.empty()) {
    // The odd handlers only bill.
    for (size_t i = 0; i < handler_count; i += 2) samplers[i] = decision_log.NewSampler();
    ADRANK_RETURN_IF_ERROR(decision_log.Start());
  }

  // The data port opens last, so that no call is answered by a server that then fails to start.
  std::deque<WorkerStats> stats;
  Transport transport;
  AdminService admin(refresher, options.security.admin_token_file, options.transport.workers);
  ADRANK_ASSIGN_OR_RETURN(const int admin_port,
                          admin.Start(options.admin_listen, tls.AdminCredentials()));
  ADRANK_ASSIGN_OR_RETURN(auto* const exposer, Expose(options.metrics_listen));
  ADRANK_ASSIGN_OR_RETURN(
      const int port, transport.Start(options.transport, tls.DataCredentials(), [&](size_t index) {
        return std::make_unique<AdHandler>(
            refresher.cell(), index,
            stats.emplace_back(policy_names.capacity(), app_names.capacity()), samplers[index]);
      }));
  const auto metrics = std::make_shared<Metrics>(
      Metrics::Sources{stats, app_names, policy_names, refresher, tls, transport, decision_log});
  exposer->RegisterCollectable(metrics);
  // For probes that cannot speak TLS to the data port.
  const auto empty_page = std::make_shared<prometheus::Registry>();
  exposer->RegisterCollectable(empty_page, "/healthz");
  spdlog::info("ready: data={} admin={} metrics={} workers={}",
               WithPort(options.transport.listen, port), WithPort(options.admin_listen, admin_port),
               WithPort(options.metrics_listen, exposer->GetListeningPorts().front()),
               options.transport.workers);

  int signal = 0;
  while (signal != SIGINT && signal != SIGTERM) {
    signal = signals.Wait();
    if (signal == SIGHUP) refresher.RequestReload();
  }

  // Ctrl-C is a person at a terminal, with no load balancer to wait for.
  const Seconds grace(signal == SIGTERM ? options.grace_seconds : 0);
  const Seconds drain(signal == SIGTERM ? options.drain_seconds
                                        : std::min(options.drain_seconds, 0.5));
  spdlog::info("shutting down: not serving, and draining in {} s", grace.count());
  std::thread([deadline = grace + drain + Seconds(5)] {
    // Only a stuck file system should get this far.
    std::this_thread::sleep_for(deadline);
    std::_Exit(0);
  }).detach();
  transport.SetNotServing();
  signals.Sleep(grace);
  exposer->RemoveCollectable(metrics);
  transport.Shutdown(drain);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace adrank
