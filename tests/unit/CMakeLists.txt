pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

freshet_layer(support freshet_cli PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE freshet_support)
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_compile_definitions(${name} PRIVATE UNIT_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
