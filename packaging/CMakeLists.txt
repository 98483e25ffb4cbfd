# What an install has beside the program and its libraries, and the packages. Every destination is
# under the prefix, so that the tree can be moved.

set(share "${CMAKE_INSTALL_DATADIR}")

# install_printed(PATH WORD...) installs what `freshet WORD...` prints as PATH.
function(install_printed path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/printed/${name}")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/printed")
  add_custom_command(OUTPUT "${file}" DEPENDS freshet COMMAND freshet ${ARGN} > "${file}")
  add_custom_target(print_${name} ALL DEPENDS "${file}")
  install(FILES "${file}" DESTINATION "${folder}")
endfunction()

install_printed("${CMAKE_INSTALL_MANDIR}/man1/freshet.1" manual)
install_printed("${share}/bash-completion/completions/freshet" completion bash)
install_printed("${share}/zsh/site-functions/_freshet" completion zsh)
install_printed("${share}/fish/vendor_completions.d/freshet.fish" completion fish)

install(DIRECTORY ../sql DESTINATION "${share}/freshet"
  FILES_MATCHING PATTERN *.sql PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../schemas DESTINATION "${share}/freshet")
install(FILES ../docker/prometheus/alerts.yml ../docker/grafana/dashboard.json freshet.env
  DESTINATION "${share}/freshet")
install(DIRECTORY ../docs/ TYPE DOC)

# systemd looks in lib, whatever the libraries' folder is called.
install(FILES freshet.service DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME freshet.conf)

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
set(CPACK_PACKAGE_CONTACT "freshet's maintainers <maintainers@freshet.invalid>"
  CACHE STRING "Who answers for the packages")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "SQL tables kept fresh over streams of events")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
freshet takes events from Kafka, files and applications, and changes from
MySQL and PostgreSQL, into tables, exactly once. It keeps SQL dynamic tables
over them fresh by computing only what changed.

This package has the program with its own copy of DuckDB, the connector
plugins, the C SDK, and a systemd service, which it does not start.")
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
# dpkg-shlibdeps adds the libraries.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
foreach(file postinst prerm postrm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_SOURCE_DIR}/debian/${file}")
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
