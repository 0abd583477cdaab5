adrank_folder(PUBLIC adrank_models)

# The report's page, script and chart library are compiled in, so that a report needs no network.
find_file(ADRANK_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(READ "${ADRANK_CHART_JS}" chart_library)
file(READ page.html report_page)
file(READ page.js report_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.js)
configure_file(report_assets.h.in "${PROJECT_BINARY_DIR}/generated/report_assets.h" @ONLY)
