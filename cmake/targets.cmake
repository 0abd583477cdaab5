# The settings that all of our targets share.

# Gives a target our language level, warnings and include path, and lists its sources for the
# `tidy` target, which checks a file again only when its object file is rebuilt.
function(adrank_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  # A fused multiply-add rounds differently, and a price must not depend on the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off
                         $<$<BOOL:${ADRANK_WARNINGS_AS_ERRORS}>:-Werror>)
  target_compile_definitions(${target} PRIVATE ADRANK_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  if(NOT PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/${source}.o")
    add_custom_command(OUTPUT "${object}.tidy"
      COMMAND clang-tidy-19 --quiet -p "${PROJECT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
      COMMAND "${CMAKE_COMMAND}" -E touch "${object}.tidy"
      DEPENDS "${object}" "${PROJECT_SOURCE_DIR}/.clang-tidy" COMMENT "clang-tidy ${source}")
    list(APPEND stamps "${object}.tidy")
  endforeach()
  add_custom_target(${target}_tidy DEPENDS ${stamps})
  add_dependencies(${target}_tidy ${target})
  add_dependencies(tidy ${target}_tidy)
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(tidy)
endif()

function(adrank_library target)
  add_library(${target} STATIC ${ARGN})
  adrank_configure(${target})
endfunction()

# Makes the current folder's sources one library, named after it: core/base is adrank_core_base.
# The arguments are those of target_link_libraries. scripts/check_layers.py says which folder may
# use which.
function(adrank_folder)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE folder)
  string(REPLACE "/" "_" target "adrank_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cc)
  list(REMOVE_ITEM sources main.cc)
  adrank_library(${target} ${sources})
  target_link_libraries(${target} ${ARGN})
endfunction()

function(adrank_executable target)
  add_executable(${target} ${ARGN})
  adrank_configure(${target})
endfunction()

# Compiles FILES, named relative to ROOT, into a library of messages or, with GRPC, of stubs.
# Generated headers count as system headers, so that our warnings and linters skip them.
function(adrank_proto_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "FILES")
  set(out "${PROJECT_BINARY_DIR}/generated")
  file(MAKE_DIRECTORY "${out}")
  file(GLOB our_protos "${PROJECT_SOURCE_DIR}/proto/adrank/v1/*.proto")
  list(TRANSFORM arg_FILES PREPEND "${arg_ROOT}/" OUTPUT_VARIABLE own_protos)
  if(arg_GRPC)
    set(suffix grpc.pb)
    set(generator "--grpc_out=${out}" "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
  else()
    set(suffix pb)
    set(generator "--cpp_out=${out}")
  endif()
  foreach(file IN LISTS arg_FILES)
    cmake_path(REMOVE_EXTENSION file OUTPUT_VARIABLE stem)
    add_custom_command(OUTPUT "${out}/${stem}.${suffix}.cc" "${out}/${stem}.${suffix}.h"
      COMMAND protobuf::protoc ${generator} "-I${arg_ROOT}" "-I${PROJECT_SOURCE_DIR}/proto" "${file}"
      DEPENDS ${own_protos} ${our_protos} COMMENT "protoc ${file}")
    list(APPEND sources "${out}/${stem}.${suffix}.cc")
  endforeach()
  add_library(${target} STATIC ${sources})
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${target} PUBLIC $<IF:$<BOOL:${arg_GRPC}>,gRPC::grpc++,protobuf::libprotobuf>)
endfunction()
