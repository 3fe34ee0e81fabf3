add_subdirectory(fuser-opt)
