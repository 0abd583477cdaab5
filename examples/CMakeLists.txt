# The examples as part of our own build, so that they are linted and tested.
add_custom_target(examples)
foreach(name client embedded)
  adrank_executable(adrank-${name} cpp/${name}.cc)
  target_link_libraries(adrank-${name} PRIVATE adrank::core adrank::stubs)
  set_target_properties(adrank-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(examples adrank-${name})
endforeach()
