file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cc)
adrank_library(adrank_models ${sources})
target_link_libraries(adrank_models
  PUBLIC adrank_core Eigen3::Eigen TBB::tbb nlohmann_json::nlohmann_json
  PRIVATE Boost::headers hwy::hwy simdjson::simdjson ZLIB::ZLIB PkgConfig::zstd ${ADRANK_LIBCSV})

# The report's page, script and chart library are compiled in, so that a report needs no network.
find_file(ADRANK_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(READ "${ADRANK_CHART_JS}" chart_library)
file(READ report/page.html report_page)
file(READ report/page.js report_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html report/page.js)
configure_file(report/report_assets.h.in "${PROJECT_BINARY_DIR}/generated/report_assets.h" @ONLY)
