# Without this, position-independent code may not inline one of our functions into another.
add_compile_options(-fno-semantic-interposition)

foreach(folder base model rank bill service)
  add_subdirectory(${folder})
endforeach()

# All of the above, which is what an ad server embeds.
add_library(adrank_core INTERFACE)
target_link_libraries(adrank_core INTERFACE adrank_core_service)
