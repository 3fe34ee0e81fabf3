# cmake -DFILES=<list> -DOUTPUT=<file> -P EmbedTemplates.cmake
#
# Writes each file as a C++ initializer of its name and its text. The name is
# the path below codegen-templates/, or below the Python package's parent.

set(initializers "")
foreach(path IN LISTS FILES)
  string(REGEX REPLACE "^.*/(codegen-templates|python)/" "" name ${path})
  file(READ ${path} text)
  string(APPEND initializers "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${initializers}")
