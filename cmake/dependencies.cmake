# What the messages, the stubs and core need. The installed CMake package includes this file too.

# Libraries come from CMAKE_PREFIX_PATH and the system. By default CMake also looks beside every
# program on PATH and in the active conda environment, whose Protobuf does not fit the system's gRPC.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
if(NOT "$ENV{CONDA_PREFIX}" STREQUAL "")
  list(REMOVE_ITEM CMAKE_SYSTEM_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()

# Debian's Protobuf has no CMake package, and a current one works only through its own.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(ADRANK_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
