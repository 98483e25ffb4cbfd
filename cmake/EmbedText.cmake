# Builds text files into the program. CMake runs again when one of them changes.

function(c_string_of_file file out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${out} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

# embed_text(HEADER FOLDER NAME...) writes HEADER, in which each FOLDER/NAME.sql is the string
# `sql_NAME`.
function(embed_text header folder)
  set(text "/* Written by CMake from the SQL files. */\n")
  foreach(name IN LISTS ARGN)
    c_string_of_file("${folder}/${name}.sql" string)
    string(APPEND text "static const char sql_${name}[] = ${string};\n")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" CONTENT "${text}" @ONLY)
endfunction()

# embed_folder(HEADER ARRAY FOLDER PATTERN...) writes HEADER, in which ARRAY has the `name` and the
# `text` of each file of FOLDER that matches.
function(embed_folder header array folder)
  list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE "${folder}" ${patterns})
  set(text "/* Written by CMake. */\nstatic const struct { const char *name, *text; } ${array}[] = {\n")
  foreach(name IN LISTS names)
    c_string_of_file("${folder}/${name}" string)
    string(APPEND text "{\"${name}\", ${string}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" CONTENT "${text}};\n" @ONLY)
endfunction()
