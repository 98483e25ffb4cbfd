pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET GLOBAL libcurl)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL snappy libzstd)
find_package(simdjson REQUIRED)

add_library(freshet_headers INTERFACE)
target_include_directories(freshet_headers INTERFACE include)

freshet_layer(core freshet_headers Threads::Threads PkgConfig::CURL PkgConfig::ZLIB m)
freshet_layer(format freshet_core simdjson::simdjson PkgConfig::JANSSON PkgConfig::CODECS)
freshet_layer(kafka freshet_core PkgConfig::RDKAFKA PkgConfig::CRYPTO)
add_subdirectory(sdk)
freshet_layer(filesystem freshet_core PkgConfig::JANSSON)
freshet_layer(http freshet_core)
freshet_layer(datagen freshet_core)
freshet_layer(console freshet_core)

install(DIRECTORY include/freshet TYPE INCLUDE COMPONENT headers)
# Built here only to be checked: a plugin needs nothing but the installed headers.
add_library(example_plugin OBJECT example/tail.c example/ledger.c)
target_link_libraries(example_plugin PRIVATE freshet_headers)
