add_subdirectory(Dialect)
add_subdirectory(Schedule)
add_subdirectory(Transforms)
add_subdirectory(Codegen)
