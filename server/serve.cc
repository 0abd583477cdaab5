#include "server/serve.h"

#include <spdlog/spdlog.h>

#include "core/model/limits.h"
#include "server/admin_service.h"
#include "server/endpoint/address.h"
#include "server/exposure.h"
#include "server/process/log.h"
#include "server/process/signals.h"
#include "server/telemetry/metrics.h"
#include "server/telemetry/probes.h"
#include "server/transport/ad_handler.h"

namespace adrank {
namespace {

using Seconds = std::chrono::duration<double>;

// `address` has passed CheckExposure.
std::string WithPort(const std::string& address, int port) {
  return Address{Address::Parse(address)->host, port}.ToString();
}

}  // namespace

absl::Status Serve(const ServerOptions& options) {
  Signals signals;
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
  HttpPort http;
  ADRANK_ASSIGN_OR_RETURN(const int metrics_port, http.Listen(options.metrics_listen));
  ADRANK_ASSIGN_OR_RETURN(
      const int port, transport.Start(options.transport, tls.DataCredentials(), [&](size_t index) {
        return std::make_unique<AdHandler>(
            refresher.cell(), index,
            stats.emplace_back(policy_names.capacity(), app_names.capacity()), samplers[index]);
      }));
  const Metrics metrics({stats, app_names, policy_names, refresher, tls, transport, decision_log});
  std::atomic<bool> serving = true;
  http.Start({{"/metrics", [&] { return metrics.Scrape(); }},
              {"/healthz", [&] { return Liveness({}); }},
              {"/readyz", [&] { return Readiness({}, serving); }}});
  signals.Started();
  spdlog::info("ready: data={} admin={} metrics={} workers={}",
               WithPort(options.transport.listen, port), WithPort(options.admin_listen, admin_port),
               WithPort(options.metrics_listen, metrics_port), options.transport.workers);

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
    FlushLog();
    std::_Exit(0);
  }).detach();
  serving = false;
  transport.SetNotServing();
  signals.Sleep(grace);
  http.Stop();
  transport.Shutdown(drain);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace adrank
