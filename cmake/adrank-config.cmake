# find_package(adrank) gives adrank::messages, adrank::stubs and adrank::core.
block(SCOPE_FOR VARIABLES) # How we search must not change how the caller does.
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
endblock()
include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
