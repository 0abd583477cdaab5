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
#include "server/transport/data_port.h"
#include "server/transport/library_server.h"

namespace adrank {
namespace {

using Seconds = std::chrono::duration<double>;

// `address` has passed CheckExposure.
std::string WithPort(const std::string& address, int port) {
  Address bound = *Address::Parse(address);
  bound.port = port;
  return bound.ToString();
}

}  // namespace

absl::Status Serve(const ServerOptions& options) {
  Signals signals;
  ADRANK_RETURN_IF_ERROR(CheckExposure(options));
  InitGrpc();

  const size_t handler_count = kHandlersPerWorker * options.transport.workers;
  SeriesNames app_names("(unknown)", options.max_app_series);
  SeriesNames policy_names("(default)", 2 * kMaxNamedPolicies);
  Tls tls(options.security);
  Refresher refresher(options.files, tls.Sources(), handler_count, app_names, policy_names);
  ADRANK_RETURN_IF_ERROR(refresher.Start());

  DecisionLog decision_log(options.decision_log);
  std::vector<DecisionSampler*> samplers(options.transport.workers);
  if (!options.decision_log.folder.empty()) {
    for (DecisionSampler*& sampler : samplers) sampler = decision_log.NewSampler();
    ADRANK_RETURN_IF_ERROR(decision_log.Start());
  }

  std::deque<WorkerStats> stats;
  for (int i = 0; i < options.transport.workers; ++i) {
    stats.emplace_back(policy_names.capacity(), app_names.capacity());
  }
  const auto make_handler = [&](size_t index) {
    const size_t worker = index / kHandlersPerWorker;
    return std::make_unique<AdHandler>(refresher.cell(), index, stats[worker], samplers[worker]);
  };

  // The data port opens last, so that no call is answered by a server that then fails to start.
  AdminService admin(refresher, options.security.admin_token_file, options.transport.workers);
  ADRANK_ASSIGN_OR_RETURN(const int admin_port,
                          admin.Start(options.admin_listen, tls.AdminCredentials()));
  HttpPort http;
  ADRANK_ASSIGN_OR_RETURN(const int metrics_port, http.Listen(options.metrics_listen));
  ADRANK_ASSIGN_OR_RETURN(const auto data, OpenDataPort(options.transport, tls, make_handler));
  const Metrics metrics({stats, app_names, policy_names, refresher, tls, *data, decision_log});
  std::atomic<bool> serving = true;
  http.Start({{"/metrics", [&] { return metrics.Scrape(); }},
              {"/healthz", [&] { return Liveness(data->Silences()); }},
              {"/readyz", [&] { return Readiness(data->Silences(), serving); }}});
  signals.Started();
  spdlog::info("ready: data={} admin={} metrics={} workers={}",
               WithPort(options.transport.listen, data->port()),
               WithPort(options.admin_listen, admin_port),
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
  data->SetNotServing();
  signals.Sleep(grace);
  http.Stop();
  data->Shutdown(drain);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace adrank
