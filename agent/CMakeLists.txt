pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET GLOBAL openssl)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET GLOBAL libedit)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

freshet_layer(store freshet_core freshet_duckdb PkgConfig::JANSSON PkgConfig::CRYPTO PkgConfig::PCRE2)
freshet_layer(language freshet_store)
freshet_layer(binder freshet_language)
freshet_layer(compiler freshet_binder)
freshet_layer(connect freshet_compiler ${CMAKE_DL_LIBS})
freshet_layer(ingest freshet_connect)
freshet_layer(refresh freshet_compiler)
freshet_layer(deliver freshet_connect)
freshet_layer(flink freshet_connect)
freshet_layer(session freshet_flink freshet_ingest freshet_refresh freshet_deliver)
freshet_layer(server freshet_session PkgConfig::MICROHTTPD PkgConfig::OPENSSL)
freshet_layer(cli freshet_kafka freshet_filesystem freshet_iceberg freshet_datagen freshet_console freshet_http freshet_server freshet_format PkgConfig::EDIT)

include(EmbedText)
embed_text("${PROJECT_BINARY_DIR}/generated/tutorial_sql.h" "${PROJECT_SOURCE_DIR}/sql/tutorial"
  1_log 2_transform 3_aggregate)
target_include_directories(freshet_cli PRIVATE "${PROJECT_BINARY_DIR}/generated")
embed_text("${PROJECT_BINARY_DIR}/generated/pg_catalog_sql.h"
  "${CMAKE_CURRENT_SOURCE_DIR}/session/postgres" catalog)
target_include_directories(freshet_session PRIVATE "${PROJECT_BINARY_DIR}/generated")
embed_folder("${PROJECT_BINARY_DIR}/generated/console_files.h" console_files
  "${CMAKE_CURRENT_SOURCE_DIR}/server/console" *.html *.css *.js *.svg)
target_include_directories(freshet_server PRIVATE "${PROJECT_BINARY_DIR}/generated")

file(RELATIVE_PATH plugins_from_bin "${CMAKE_INSTALL_FULL_BINDIR}"
  "${CMAKE_INSTALL_FULL_LIBDIR}/freshet/plugins")
set_source_files_properties(cli/builtins.c PROPERTIES
  COMPILE_DEFINITIONS FRESHET_INSTALLED_PLUGINS="${plugins_from_bin}")

add_executable(freshet cli/main.c)
add_dependencies(freshet plugins)
# Plugins call the program's FR_EXPORT functions, so all of these two go in, used here or not.
target_link_libraries(freshet PRIVATE
  -Wl,--whole-archive freshet_connect freshet_core -Wl,--no-whole-archive freshet_cli)
set_target_properties(freshet PROPERTIES
  ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
install(TARGETS freshet)
