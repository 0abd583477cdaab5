find_package(benchmark CONFIG REQUIRED)

adrank_proto_library(bench_stock_messages ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES stock.proto)
adrank_proto_library(bench_stock_stubs GRPC ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES stock.proto)
target_link_libraries(bench_stock_messages PUBLIC adrank_messages)
target_link_libraries(bench_stock_stubs PUBLIC bench_stock_messages)

# The server's tests use these too.
adrank_library(bench_load load_generator.cc workload.cc)
target_link_libraries(bench_load PUBLIC adrank_core PRIVATE PkgConfig::nghttp2)

function(adrank_benchmark target source)
  adrank_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

adrank_benchmark(core-benchmark core_benchmark.cc bench_load benchmark::benchmark_main prometheus-cpp::core)
adrank_benchmark(queue-server queue_server.cc adrank_allocator adrank_cli_flags adrank_core adrank_stubs)
adrank_benchmark(stock-server stock_server.cc adrank_allocator adrank_cli_flags adrank_core bench_stock_stubs prometheus-cpp::core)
adrank_benchmark(load load.cc adrank_cli_flags adrank_models bench_load bench_stock_messages)
adrank_benchmark(hide-studies "hide_studies.cc;hide_auction_studies.cc;hide_estimate_studies.cc"
                 adrank_cli_flags adrank_models)
adrank_benchmark(dwell-accuracy dwell_accuracy.cc adrank_cli_flags adrank_models)
adrank_benchmark(fit-parts fit_parts.cc adrank_cli_flags adrank_models)
