# cmake -DFOLDER=<folder> -DOUTPUT=<file> -P EmbedTemplates.cmake
#
# Writes each file of the folder as a C++ initializer of its name and its text.

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(initializers "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND initializers "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${initializers}")
