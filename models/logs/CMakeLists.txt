adrank_folder(
  PUBLIC adrank_core_model adrank_results TBB::tbb
  PRIVATE simdjson::simdjson ZLIB::ZLIB PkgConfig::zstd ${ADRANK_LIBCSV})
