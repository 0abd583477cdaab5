find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_compile_definitions(ADRANK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

adrank_library(test_support support/testing.cc)
target_link_libraries(test_support PUBLIC adrank_core GTest::gmock PRIVATE absl::strings)

# Each FOLDER/NAME_test.cc is a program of its own, linked with the libraries given.
add_custom_target(unit_tests)
function(adrank_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${folder}/*_test.cc)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM target)
    adrank_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE test_support ${ARGN} GTest::gtest_main)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_dependencies(unit_tests ${target})
    gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  endforeach()
endfunction()

adrank_tests(core bench_load hwy::hwy)
adrank_tests(models adrank_models Boost::headers hwy::hwy ZLIB::ZLIB PkgConfig::zstd)
adrank_tests(server adrank_server bench_load)

adrank_executable(grpc-client clients/client.cc)
target_link_libraries(grpc-client PRIVATE adrank_core_base adrank_stubs)
set_target_properties(grpc-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Always compiled, so that they stay in step; `./dev fuzz` links them with libFuzzer.
foreach(name connection log model request)
  if(ADRANK_FUZZ)
    adrank_executable(${name}_fuzzer fuzz/${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    adrank_library(${name}_fuzzer fuzz/${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE $<IF:$<IN_LIST:${name},connection$<SEMICOLON>request>,adrank_server,adrank_models>)
endforeach()
