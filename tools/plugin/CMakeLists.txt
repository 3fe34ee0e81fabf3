add_library(FuserPlugin MODULE Plugin.cpp)
target_compile_definitions(FuserPlugin PRIVATE FUSER_VERSION="${PROJECT_VERSION}")
# The shared libraries, which mlir-opt has loaded: a second copy of MLIR would
# have types and registries of its own.
target_link_libraries(FuserPlugin PRIVATE FuserPipelines MLIR LLVM)
target_link_options(FuserPlugin PRIVATE -Wl,-z,defs)
