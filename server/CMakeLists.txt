foreach(folder endpoint process reload transport telemetry)
  add_subdirectory(${folder})
endforeach()

adrank_folder(PUBLIC adrank_server_endpoint adrank_server_telemetry)

adrank_executable(adrank-server main.cc)
target_link_libraries(adrank-server PRIVATE adrank_cli_flags adrank_server)
