// adrank-server: reads its command line, and serves.
#include <spdlog/spdlog.h>

#include "cli/flags/command.h"
#include "server/process/log.h"
#include "server/process/threads.h"
#include "server/serve.h"

namespace adrank {
namespace {

void AddOptions(Command command, ServerOptions& options) {
  FileOptions& files = options.files;
  command.Add("--model", files.model, "The model file; reloaded when it changes").Required();
  command.Add("--policy", files.policy, "The policy file (JSON); reloaded when it changes");
  command.Add("--trial-model", files.trial_model, "A second model, for policies that ask for it");
  command.Add("--poll-seconds", files.poll_seconds, "How often to look at the files")
      .Range(0.01, 86400.0);
  command.Add("--state-dir", files.state_folder,
              "A folder that keeps the served model and any rollback for the next start");
  command.Add("--listen", options.transport.listen,
              "host:port or unix:PATH for Rank, Bill and health");
  command.Add("--admin-listen", options.admin_listen, "The same for reload, rollback and status");
  command.Add("--metrics-listen", options.metrics_listen,
              "host:port for /metrics, /healthz and /readyz");

  command.Group("Security");
  SecurityOptions& security = options.security;
  command.Add("--tls-cert", security.certificate, "Certificate chain (PEM) of both gRPC ports");
  command.Add("--tls-key", security.key, "Its private key (PEM)");
  command.Add("--tls-client-ca", security.client_ca,
              "Data port callers need a certificate from this CA");
  command.Add("--admin-client-ca", security.admin_client_ca,
              "Admin port callers need a certificate from this CA");
  command.Add("--admin-token-file", security.admin_token_file,
              "Admin port callers need the token in this file");
  command.Flag("--trusted-network", security.trusted_network,
               "Open the data port without mutual TLS, because a service mesh checks callers");
  command.Add("--billing-key-file", files.billing_key_file,
              "Sign billing tokens with the first key in this file, and accept any of its keys");

  command.Group("Load");
  TransportOptions& transport = options.transport;
  command.Choice(
      "--transport", transport.kind,
      {{"native", TransportKind::kNative}, {"library", TransportKind::kLibrary}},
      "What serves the data port; the gRPC library is slower, and sheds and bounds nothing");
  command.Add("--workers", transport.workers, "Threads that answer; one per usable CPU")
      .Range(1, 1024);
  command.Add("--max-streams", transport.max_streams, "Calls in flight per connection")
      .Range(2, 100'000);
  command
      .Add("--max-connections", transport.max_connections,
           "Connections of the data port; fewer if the limit on open files is low")
      .Range(1, 1'000'000);
  command
      .Add("--worker-buffer-mib", transport.worker_buffer_mebibytes,
           "Each worker's memory for calls that wait and replies that are unread")
      .Range(24, 1 << 16);
  command
      .Add("--peer-timeout-seconds", transport.peer_timeout_seconds,
           "How long a client may take over a handshake, a request, a reply or a ping")
      .Range(0.1, 3600.0);
  command
      .Add("--max-connection-age-seconds", transport.max_connection_age_seconds,
           "When to make a client reconnect, so that it finds new replicas")
      .Range(0.1, 1e6);
  command
      .Add("--grace-seconds", options.grace_seconds,
           "After SIGTERM, how long to go on answering while health says NOT_SERVING")
      .Range(0.0, 3600.0);
  command.Add("--drain-seconds", options.drain_seconds, "Then how long to wait for calls in flight")
      .Range(0.0, 3600.0);

  command.Group("Observing");
  DecisionLogOptions& log = options.decision_log;
  command.Add("--max-app-series", options.max_app_series, "Apps with metrics of their own")
      .Range(0, 10'000);
  command.Add("--decision-log", log.folder, "A folder for sampled auctions, for `adrank replay`");
  command.Add("--decision-log-sample", log.sample, "The share of auctions to log").Range(1e-9, 1.0);
  command.Add("--decision-log-mib", log.max_mebibytes, "The size to keep those files within")
      .Range(1, 1 << 24);
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  using namespace adrank;
  ServerOptions options;
  options.transport.workers = UsableCpuCount();
  bool failed = false;
  const int code = RunProgram("adrank-server", "Serves Rank and Bill over gRPC.", argc, argv,
                              [&](Command command) {
                                AddOptions(command, options);
                                command.Run([&] {
                                  StartLog();
                                  // A server's errors go to its log, with a time and a level like
                                  // every other line.
                                  const absl::Status status = Serve(options);
                                  failed = !status.ok();
                                  if (failed) spdlog::error("cannot start: {}", MessageOf(status));
                                  FlushLog();
                                  return absl::OkStatus();
                                });
                              });
  return failed ? 1 : code;
}
