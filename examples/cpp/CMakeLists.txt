# A project of its own. It uses an installed adrank or, given -DADRANK_GIT_URL=..., fetches one.
cmake_minimum_required(VERSION 3.25)
project(adrank_examples LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

if(ADRANK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(adrank GIT_REPOSITORY "${ADRANK_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(adrank)
else()
  find_package(adrank CONFIG REQUIRED)
endif()

add_executable(adrank-client client.cc)
target_link_libraries(adrank-client PRIVATE adrank::stubs)

add_executable(adrank-embedded embedded.cc)
target_link_libraries(adrank-embedded PRIVATE adrank::core)
