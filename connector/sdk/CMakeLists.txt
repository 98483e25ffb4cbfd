# libfreshet-sdk holds its own copy of the few core files that it needs, so that it stands alone.
# The Python package builds from the same list.
file(STRINGS core_sources.txt core_sources)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS core_sources.txt)
list(TRANSFORM core_sources PREPEND ../core/)
file(GLOB sources CONFIGURE_DEPENDS *.c)

add_library(freshet_sdk_objects OBJECT ${sources} ${core_sources})
target_include_directories(freshet_sdk_objects PRIVATE .. ../include)
target_link_libraries(freshet_sdk_objects PRIVATE PkgConfig::CURL PkgConfig::JANSSON)

add_library(freshet_sdk SHARED $<TARGET_OBJECTS:freshet_sdk_objects>)
add_library(freshet_sdk_static STATIC $<TARGET_OBJECTS:freshet_sdk_objects>)
foreach(name sdk sdk_static)
  set_target_properties(freshet_${name} PROPERTIES OUTPUT_NAME freshet-sdk EXPORT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(freshet_${name} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(freshet_${name} PRIVATE
    ${CURL_LINK_LIBRARIES} ${JANSSON_LINK_LIBRARIES} m pthread)
endforeach()
set_target_properties(freshet_sdk PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

add_executable(sdk_example examples/clicks.c)
target_link_libraries(sdk_example PRIVATE freshet_sdk)

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/freshet-sdk")
write_basic_package_version_file(freshet-sdk-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH headers_from_libraries
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(freshet-sdk.pc.in freshet-sdk.pc @ONLY)

install(TARGETS freshet_sdk freshet_sdk_static EXPORT freshet-sdk COMPONENT sdk)
install(EXPORT freshet-sdk NAMESPACE freshet:: FILE freshet-sdk-config.cmake
  DESTINATION "${package_folder}" COMPONENT sdk)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/freshet-sdk-config-version.cmake"
  DESTINATION "${package_folder}" COMPONENT sdk)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/freshet-sdk.pc"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT sdk)
install(FILES ../include/freshet/sdk.h ../include/freshet/error.h
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/freshet" COMPONENT sdk)

if(FRESHET_TESTS)
  foreach(name sdk_writer sdk_row_writer)
    add_executable(${name} "${PROJECT_SOURCE_DIR}/tests/tools/${name}.c")
    target_link_libraries(${name} PRIVATE freshet_sdk_static)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  endforeach()
endif()
