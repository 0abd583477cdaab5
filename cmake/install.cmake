# What `cmake --install` and CPack ship: the programs, and a CMake package for ad servers.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/adrank")
set(include_folder "${CMAKE_INSTALL_INCLUDEDIR}/adrank")
list(TRANSFORM embedded_libraries PREPEND adrank_ OUTPUT_VARIABLE embedded_targets)
install(TARGETS ${embedded_targets} EXPORT adrank COMPONENT development
        INCLUDES DESTINATION "${include_folder}")
install(EXPORT adrank NAMESPACE adrank:: FILE targets.cmake DESTINATION "${package_folder}" COMPONENT development)
install(DIRECTORY core "${PROJECT_BINARY_DIR}/generated/adrank" DESTINATION "${include_folder}"
        COMPONENT development FILES_MATCHING PATTERN "*.h" PATTERN results EXCLUDE)
write_basic_package_version_file(adrank-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/adrank-config.cmake cmake/dependencies.cmake "${PROJECT_BINARY_DIR}/adrank-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT development)
install(DIRECTORY proto/adrank DESTINATION "${CMAKE_INSTALL_DATADIR}/adrank/proto" COMPONENT runtime)

if(NOT ADRANK_BUILD_PROGRAMS)
  return()
endif()
install(TARGETS adrank adrank-server COMPONENT runtime)
install(FILES deploy/systemd/adrank-server.service DESTINATION lib/systemd/system COMPONENT runtime)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME adrank.conf COMPONENT runtime)
install(FILES web/dwell.js DESTINATION "${CMAKE_INSTALL_DATADIR}/adrank/web" COMPONENT runtime)
install(FILES README.md TYPE DOC COMPONENT runtime)
install(DIRECTORY docs TYPE DOC COMPONENT runtime)

# The programs hold code of every library that they are built with: templates, inline functions, or
# all of it. Boost's notice is in a package that has its release in its name.
file(STRINGS scripts/packages/build.txt libraries REGEX "^lib|-dev$")
list(FILTER libraries EXCLUDE REGEX "benchmark|gmock|gtest")
list(TRANSFORM libraries REPLACE "^libboost.*" "libboost1.*-dev")
foreach(library IN LISTS libraries)
  file(GLOB notices "/usr/share/doc/${library}/copyright")
  foreach(notice IN LISTS notices)
    string(REGEX REPLACE "^/usr/share/doc/|/copyright$" "" package "${notice}")
    file(REAL_PATH "${notice}" notice)
    install(FILES "${notice}" DESTINATION "${CMAKE_INSTALL_DATADIR}/adrank/notices" RENAME "${package}" COMPONENT runtime)
  endforeach()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The adrank maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME adrank)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/deploy/systemd/postinst")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_INSTALL_RPATH})
include(CPack)
