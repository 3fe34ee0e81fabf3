# cmake -DFILES=<list> -DOUTPUT=<file> -P EmbedTemplates.cmake
#
# Writes each file as a C++ initializer of its name and its text.

set(initializers "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND initializers "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${initializers}")
