# find_package(adrank) gives adrank::messages, adrank::stubs and adrank::core.
include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
