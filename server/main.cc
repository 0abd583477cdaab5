// adrank-server: reads its command line, and serves.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "server/serve.h"
#include "server/threads.h"

namespace adrank {
namespace {

void AddOptions(CLI::App& app, ServerOptions& options) {
  FileOptions& files = options.files;
  app.add_option("--model", files.model, "The model file; reloaded when it changes")->required();
  app.add_option("--policy", files.policy, "The policy file (JSON); reloaded when it changes");
  app.add_option("--trial-model", files.trial_model,
                 "A second model, for policies that ask for it");
  app.add_option("--poll-seconds", files.poll_seconds, "How often to look at the files")
      ->check(CLI::Range(0.01, 86400.0));
  app.add_option("--listen", options.transport.listen, "host:port for Rank, Bill and health");
  app.add_option("--admin-listen", options.admin_listen,
                 "host:port for reload, rollback and status");
  app.add_option("--metrics-listen", options.metrics_listen, "host:port for /metrics");

  app.option_defaults()->group("Security");
  SecurityOptions& security = options.security;
  app.add_option("--tls-cert", security.certificate, "Certificate chain (PEM) of both gRPC ports");
  app.add_option("--tls-key", security.key, "Its private key (PEM)");
  app.add_option("--tls-client-ca", security.client_ca,
                 "Data port callers need a certificate from this CA");
  app.add_option("--admin-client-ca", security.admin_client_ca,
                 "Admin port callers need a certificate from this CA");
  app.add_option("--admin-token-file", security.admin_token_file,
                 "Admin port callers need the token in this file");
  app.add_flag("--trusted-network", security.trusted_network,
               "Open the data port without mutual TLS, because a service mesh checks callers");
  app.add_option("--billing-key-file", files.billing_key_file,
                 "Sign billing tokens with the first key in this file, and accept any of its keys");

  app.option_defaults()->group("Load");
  TransportOptions& transport = options.transport;
  app.add_option("--workers", transport.workers, "Threads that answer; one per usable CPU")
      ->check(CLI::Range(1, 1024));
  app.add_option("--max-streams", transport.max_streams, "Calls in flight per connection")
      ->check(CLI::Range(2, 100'000));
  app.add_option("--max-connection-age-seconds", transport.max_connection_age_seconds,
                 "When to make a client reconnect, so that it finds new replicas")
      ->check(CLI::Range(0.1, 1e6));
  app.add_option("--grace-seconds", options.grace_seconds,
                 "After SIGTERM, how long to go on answering while health says NOT_SERVING")
      ->check(CLI::Range(0.0, 3600.0));
  app.add_option("--drain-seconds", options.drain_seconds,
                 "Then how long to wait for calls in flight")
      ->check(CLI::Range(0.0, 3600.0));

  app.option_defaults()->group("Observing");
  DecisionLogOptions& log = options.decision_log;
  app.add_option("--max-app-series", options.max_app_series, "Apps with metrics of their own")
      ->check(CLI::Range(0, 10'000));
  app.add_option("--decision-log", log.folder,
                 "A folder for sampled auctions, for `adrank replay`");
  app.add_option("--decision-log-sample", log.sample, "The share of auctions to log")
      ->check(CLI::Range(1e-9, 1.0));
  app.add_option("--decision-log-mib", log.max_mebibytes, "The size to keep those files within")
      ->check(CLI::Range(1, 1 << 24));
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) try {
  CLI::App app("Serves Rank and Bill over gRPC.", "adrank-server");
  app.set_version_flag("--version", ADRANK_VERSION);
  app.option_defaults()->always_capture_default();
  adrank::ServerOptions options;
  options.transport.workers = adrank::UsableCpuCount();
  adrank::AddOptions(app, options);
  CLI11_PARSE(app, argc, argv);

  spdlog::set_default_logger(spdlog::stderr_logger_mt("adrank"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  const absl::Status status = adrank::Serve(options);
  if (!status.ok()) spdlog::error("cannot start: {}", adrank::MessageOf(status));
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "adrank-server: %s\n", error.what());
  return 1;
}
