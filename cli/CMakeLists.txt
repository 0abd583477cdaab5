add_subdirectory(flags)
add_subdirectory(report)

adrank_folder(PUBLIC adrank_cli_flags PRIVATE adrank_cli_report adrank_server_endpoint adrank_stubs)

adrank_executable(adrank main.cc)
target_link_libraries(adrank PRIVATE adrank_cli)
