# CPack runs this on the staged files. It makes the changes that only Debian wants.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
execute_process(COMMAND gzip -9 --no-name "${share}/man/man1/freshet.1" COMMAND_ERROR_IS_FATAL ANY)
# Small systems leave out all of share/doc but the files of this name.
if(EXISTS "${share}/doc/freshet/DuckDB-LICENSE")
  file(READ "${share}/doc/freshet/DuckDB-LICENSE" notice)
  file(WRITE "${share}/doc/freshet/copyright"
    "libduckdb.so in this package is DuckDB, under this licence:\n\n${notice}")
endif()
