find_path(ADRANK_GRPC_PROTO_ROOT grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
adrank_proto_library(adrank_health_messages ROOT "${ADRANK_GRPC_PROTO_ROOT}"
                     FILES grpc/health/v1/health.proto)
adrank_proto_library(adrank_health_stubs GRPC ROOT "${ADRANK_GRPC_PROTO_ROOT}"
                     FILES grpc/health/v1/health.proto)
target_link_libraries(adrank_health_stubs PUBLIC adrank_health_messages)

adrank_library(adrank_server
  ad_handler.cc
  admin_service.cc
  decision_log.cc
  exposure.cc
  file_source.cc
  health_service.cc
  metrics.cc
  payload.cc
  refresher.cc
  send_batch.cc
  serve.cc
  serving.cc
  threads.cc
  tls.cc
  transport.cc
  watched_file.cc
  worker.cc)
target_link_libraries(adrank_server
  PUBLIC adrank_core adrank_stubs adrank_health_stubs Boost::headers spdlog::spdlog
  PRIVATE absl::time adrank_allocator gRPC::grpc++_reflection prometheus-cpp::pull OpenSSL::SSL)
# See send_batch.h.
target_link_options(adrank_server INTERFACE LINKER:--wrap=sendmsg LINKER:--undefined=__wrap_sendmsg)

adrank_executable(adrank-server main.cc)
target_link_libraries(adrank-server PRIVATE adrank_server CLI11::CLI11)
