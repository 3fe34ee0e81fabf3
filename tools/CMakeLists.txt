add_subdirectory(fuser)
add_subdirectory(fuser-opt)
add_subdirectory(plugin)
