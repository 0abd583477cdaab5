# gRPC reads thread-local variables all the time, which in a shared library is a function call each,
# and allocates dozens of times a call.
add_library(adrank_allocator INTERFACE)
if(NOT ADRANK_FAST_LINK)
  return()
endif()

find_package(mimalloc CONFIG REQUIRED)
target_link_libraries(adrank_allocator INTERFACE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)

target_compile_definitions(adrank_allocator INTERFACE ADRANK_MIMALLOC)

# Debian's CMake packages name only the shared libraries, though the static ones lie beside them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^(gRPC|absl|protobuf)::")
foreach(target IN LISTS imported)
  foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_NONE IMPORTED_LOCATION_RELEASE)
    get_target_property(shared ${target} ${property})
    string(REGEX REPLACE "\\.so[.0-9]*$" ".a" static "${shared}")
    if(shared AND EXISTS "${static}")
      set_target_properties(${target} PROPERTIES ${property} "${static}")
    endif()
  endforeach()
endforeach()
