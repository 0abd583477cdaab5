pkg_check_modules(libevent_http REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
adrank_folder(PUBLIC adrank_server_transport Boost::headers prometheus-cpp::core
              PRIVATE adrank_server_endpoint absl::time PkgConfig::libevent_http)
