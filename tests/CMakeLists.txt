find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_compile_definitions(ADRANK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

adrank_library(test_support support/testing.cc)
target_link_libraries(test_support PUBLIC adrank_core GTest::gmock PRIVATE absl::strings)

add_custom_target(unit_tests)
function(adrank_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  adrank_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(unit_tests ${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

adrank_test(core_test LIBRARIES test_support hwy::hwy SOURCES
  core/auction_property_test.cc
  core/biller_test.cc
  core/model_file_test.cc
  core/ranker_test.cc)
adrank_test(allocation_test LIBRARIES test_support bench_load SOURCES core/allocation_test.cc)
adrank_test(snapshot_cell_test SOURCES core/snapshot_cell_test.cc)
adrank_test(server_test LIBRARIES test_support adrank_server SOURCES
  server/send_batch_test.cc
  server/threads_test.cc
  server/transport_test.cc)
adrank_test(models_test LIBRARIES test_support adrank_models Boost::headers hwy::hwy ZLIB::ZLIB PkgConfig::zstd SOURCES
  models/click_fit_test.cc
  models/hide_fit_test.cc
  models/log_reader_test.cc
  models/mixture_test.cc
  models/regression_test.cc)

# Always compiled, so that they stay in step; `./dev fuzz` links them with libFuzzer.
foreach(name log model request)
  if(ADRANK_FUZZ)
    adrank_executable(${name}_fuzzer fuzz/${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    adrank_library(${name}_fuzzer fuzz/${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE $<IF:$<STREQUAL:${name},request>,adrank_server,adrank_models>)
endforeach()
