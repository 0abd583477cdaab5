find_path(ADRANK_GRPC_PROTO_ROOT grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
adrank_proto_library(adrank_health_messages ROOT "${ADRANK_GRPC_PROTO_ROOT}"
                     FILES grpc/health/v1/health.proto)
adrank_proto_library(adrank_health_stubs GRPC ROOT "${ADRANK_GRPC_PROTO_ROOT}"
                     FILES grpc/health/v1/health.proto)
target_link_libraries(adrank_health_stubs PUBLIC adrank_health_messages)

foreach(folder endpoint process reload transport telemetry)
  add_subdirectory(${folder})
endforeach()

adrank_folder(PUBLIC adrank_server_endpoint adrank_server_telemetry)

adrank_executable(adrank-server main.cc)
target_link_libraries(adrank-server PRIVATE adrank_cli_flags adrank_server)
