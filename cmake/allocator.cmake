# A call allocates about twenty times, mostly inside nghttp2, and mimalloc is quicker at it than
# glibc. The sanitizers bring an allocator of their own.
add_library(adrank_allocator INTERFACE)
if(ADRANK_MIMALLOC)
  find_package(mimalloc CONFIG REQUIRED)
  target_link_libraries(adrank_allocator INTERFACE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
  target_compile_definitions(adrank_allocator INTERFACE ADRANK_MIMALLOC)
endif()
