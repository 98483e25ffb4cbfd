# Defines the target freshet_duckdb: an installed DuckDB 2.0 (DuckDB_ROOT is searched too), or
# else the makers' own build, fetched with npm into a cache outside the tree.

find_package(DuckDB 2.0 QUIET CONFIG)
if(DuckDB_FOUND)
  add_library(freshet_duckdb INTERFACE)
  target_link_libraries(freshet_duckdb INTERFACE duckdb)
  return()
endif()

if(DEFINED ENV{FRESHET_CACHE})
  set(cache "$ENV{FRESHET_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(cache "$ENV{XDG_CACHE_HOME}/freshet")
else()
  set(cache "$ENV{HOME}/.cache/freshet")
endif()

# Unpacks one member of an npm package, once its checksum is right, as `destination`.
function(fetch_from_npm package sha512 member destination)
  if(EXISTS "${destination}")
    return()
  endif()
  find_program(NPM npm REQUIRED)
  set(work "${CMAKE_BINARY_DIR}/npm-download")
  file(REMOVE_RECURSE "${work}")
  file(MAKE_DIRECTORY "${work}")
  message(STATUS "Fetching ${package}")
  execute_process(COMMAND "${NPM}" pack --silent "${package}" WORKING_DIRECTORY "${work}"
    OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(SHA512 "${work}/${archive}" found)
  if(NOT found STREQUAL sha512)
    message(FATAL_ERROR "${package} has the SHA-512 ${found}, not the pinned ${sha512}")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${work}/${archive}" DESTINATION "${work}" PATTERNS "${member}")
  get_filename_component(folder "${destination}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(COPY_FILE "${work}/${member}" "${destination}.part")
  file(RENAME "${destination}.part" "${destination}")
  file(REMOVE_RECURSE "${work}")
endfunction()

set(library_name "libduckdb${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(NOT DuckDB_ROOT)
  set(DuckDB_ROOT "$ENV{DuckDB_ROOT}")
endif()
if(NOT DuckDB_ROOT)
  set(release 2.0.0-r.1)
  set(sha512_linux-x64 d157576509429c3ea85b0240064a778a164606273fe8eadae0f41e907bfd8f06b815ed8e55c826d211ad9facb23468544550f366594c213105f7ccdda3abacb1)
  set(sha512_linux-arm64 57ea0e59563caaaeede5487e8fc1dffa2c1be292f1d86b3102ca35a0604feee6dfdfc40dd451a83dc949f01c99a1bf9970b7520e0c254bb4146cc07da670a2d8)
  set(sha512_darwin-x64 9a43ca8dfed847ac64f2be675721d88dbc9bad0c4c5be99f5c9c25da8b522a2f1b8ab78957ec5a3a8772c6accfd9ca8f07de6ba48835a307d88c57d4c8b8bb35)
  set(sha512_darwin-arm64 bdacb44e6b4469433b0e6ef3d675e5c72d8a39cc256375eafb000745b92e398989bbffea8dc6414fb8a34f8a84ea6e6a1b2b8b48e8aadf0dfa4a10980292f8ca)
  string(TOLOWER "${CMAKE_SYSTEM_NAME}" platform)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    string(APPEND platform -arm64)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    string(APPEND platform -x64)
  endif()
  if(NOT DEFINED sha512_${platform})
    message(FATAL_ERROR "No DuckDB build is pinned for ${platform}: install 2.0 and set DuckDB_ROOT")
  endif()
  set(DuckDB_ROOT "${cache}/duckdb-${release}")
  fetch_from_npm("@duckdb/node-bindings-${platform}@${release}" ${sha512_${platform}}
    "package/${library_name}" "${DuckDB_ROOT}/lib/${library_name}")
  # No package carries 2.0's header. The C API only grows, so this older one serves.
  fetch_from_npm(duckdb@1.4.4
    844249e61c9517454b8f776638ba6c5ab411d1bddde1892ab72826ea25178c72430e74aa83f5122b171be6abcdace84560f824b5ac94e9d5c2b603ea7269a9a2
    package/src/duckdb/src/include/duckdb.h "${DuckDB_ROOT}/include/duckdb.h")
endif()

find_library(DUCKDB_LIBRARY duckdb PATHS "${DuckDB_ROOT}" PATH_SUFFIXES lib NO_DEFAULT_PATH REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h PATHS "${DuckDB_ROOT}" PATH_SUFFIXES include NO_DEFAULT_PATH REQUIRED)
add_library(freshet_duckdb SHARED IMPORTED GLOBAL)
set_target_properties(freshet_duckdb PROPERTIES
  IMPORTED_LOCATION "${DUCKDB_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${DUCKDB_INCLUDE}")

# An installed freshet brings this library along, in a folder where no other program finds it.
install(FILES "${DUCKDB_LIBRARY}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/freshet")
file(RELATIVE_PATH lib_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path/${lib_from_bin}/freshet")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN/${lib_from_bin}/freshet")
endif()
