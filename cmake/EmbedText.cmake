# embed_text(HEADER FOLDER NAME...) writes HEADER, in which each FOLDER/NAME.sql is the string
# `sql_NAME`. CMake runs again when one of the files changes.
function(embed_text header folder)
  set(text "/* Written by CMake from the SQL files. */\n")
  foreach(name IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${name}.sql")
    file(READ "${folder}/${name}.sql" hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND text "static const char sql_${name}[] = \"${escaped}\";\n")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" CONTENT "${text}" @ONLY)
endfunction()
