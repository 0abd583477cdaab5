adrank_folder(PUBLIC adrank_server_transport Boost::headers prometheus-cpp::core PRIVATE absl::time)
