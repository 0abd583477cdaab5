// What adrank-server is told on its command line. main.cc describes each option.
#pragma once

#include <cstdint>
#include <string>

namespace adrank {

struct FileOptions {
  std::string model;
  std::string trial_model;
  std::string policy;
  std::string billing_key_file;
  double poll_seconds = 1;
  std::string state_folder;
};

struct SecurityOptions {
  std::string certificate;
  std::string key;
  std::string client_ca;
  std::string admin_client_ca;
  std::string admin_token_file;
  bool trusted_network = false;
};

// What speaks gRPC on the data port: our own code on nghttp2, or the gRPC library.
enum class TransportKind : uint8_t { kNative, kLibrary };

struct TransportOptions {
  TransportKind kind = TransportKind::kNative;
  std::string listen = "127.0.0.1:50051";
  int workers = 1;
  int max_streams = 128;
  double max_connection_age_seconds = 300;
  // The library transport has none of these three.
  int max_connections = 10'000;
  int worker_buffer_mebibytes = 24;
  double peer_timeout_seconds = 20;
};

struct DecisionLogOptions {
  std::string folder;
  double sample = 0.001;
  int64_t max_mebibytes = 1024;
};

struct ServerOptions {
  FileOptions files;
  SecurityOptions security;
  TransportOptions transport;
  DecisionLogOptions decision_log;
  std::string admin_listen = "127.0.0.1:50052";
  std::string metrics_listen = "127.0.0.1:9464";
  int max_app_series = 200;
  double grace_seconds = 3;
  double drain_seconds = 10;
};

}  // namespace adrank
