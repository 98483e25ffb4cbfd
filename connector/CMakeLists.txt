pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET GLOBAL libcurl)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL snappy libzstd)
find_package(simdjson REQUIRED)

add_library(freshet_headers INTERFACE)
target_include_directories(freshet_headers INTERFACE include)

freshet_layer(core freshet_headers Threads::Threads PkgConfig::CURL PkgConfig::ZLIB m ${CMAKE_DL_LIBS})
freshet_layer(format freshet_core simdjson::simdjson PkgConfig::JANSSON PkgConfig::CODECS)
freshet_layer(kafka freshet_core PkgConfig::RDKAFKA PkgConfig::CRYPTO)
add_subdirectory(sdk)
freshet_layer(storage freshet_core PkgConfig::CRYPTO)
freshet_layer(filesystem freshet_storage PkgConfig::JANSSON)
freshet_layer(iceberg freshet_storage freshet_format)
freshet_layer(http freshet_core)
freshet_layer(datagen freshet_core)
freshet_layer(console freshet_core)
freshet_layer(cdc freshet_core PkgConfig::JANSSON)

# freshet_plugin(NAME FOLDER LIBRARY...) builds the layer FOLDER, and from it and its main.c the
# plugin of the connector NAME, which the program finds by itself.
add_custom_target(plugins)
function(freshet_plugin name folder)
  freshet_layer(${folder} ${ARGN})
  add_library(${name} MODULE ${folder}/main.c)
  target_link_libraries(${name} PRIVATE freshet_${folder})
  target_link_options(${name} PRIVATE
    "$<IF:$<PLATFORM_ID:Darwin>,LINKER:-undefined$<COMMA>dynamic_lookup,LINKER:--as-needed>")
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/freshet-plugins")
  install(TARGETS ${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}/freshet/plugins")
  add_dependencies(plugins ${name})
endfunction()

pkg_check_modules(MARIADB REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
find_library(CCTZ_LIBRARY cctz REQUIRED)
freshet_plugin(mysql-cdc mysql freshet_cdc PkgConfig::MARIADB PkgConfig::CODECS "${CCTZ_LIBRARY}")
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET GLOBAL libpq)
freshet_plugin(postgres-cdc postgres freshet_cdc PkgConfig::LIBPQ)
freshet_plugin(jdbc jdbc freshet_mysql freshet_postgres)

install(DIRECTORY include/freshet TYPE INCLUDE COMPONENT headers)
# Built here only to be checked: a plugin needs nothing but the installed headers.
add_library(example_plugin OBJECT example/tail.c example/ledger.c)
target_link_libraries(example_plugin PRIVATE freshet_headers)
