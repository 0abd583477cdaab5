adrank_folder(
  PUBLIC adrank_core_model adrank_results TBB::tbb
  PRIVATE absl::time simdjson::simdjson ZLIB::ZLIB PkgConfig::zstd)
