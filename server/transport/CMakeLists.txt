adrank_proto_library(adrank_grpc_messages ROOT "${PROJECT_SOURCE_DIR}/proto"
                     FILES grpc/health/v1/health.proto grpc/reflection/messages.proto)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2)
pkg_check_modules(libevent_core REQUIRED IMPORTED_TARGET GLOBAL libevent_core)

adrank_folder(PUBLIC adrank_grpc_messages adrank_server_endpoint adrank_server_reload adrank_stubs
                     OpenSSL::SSL PkgConfig::libevent_core PkgConfig::nghttp2
              PRIVATE absl::time gRPC::grpc++_reflection ZLIB::ZLIB)
