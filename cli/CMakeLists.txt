adrank_library(adrank_command command.cc)
target_link_libraries(adrank_command PUBLIC adrank_core PRIVATE CLI11::CLI11)

adrank_executable(adrank
  abtest.cc
  call.cc
  connection.cc
  fit.cc
  invoice.cc
  label.cc
  log_flags.cc
  main.cc
  model.cc
  output.cc
  replay.cc
  simulate.cc
  sql.cc)
target_link_libraries(adrank PRIVATE adrank_command adrank_models adrank_stubs)
