file(READ Benchmark.cu source)
file(CONFIGURE OUTPUT Benchmark.cu.inc CONTENT [[R"cuda(@source@)cuda"]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Benchmark.cu)

add_fuser_library(FuserRuntime NO_MLIR
  Benchmark.cpp
  CudaDriver.cpp
  DeviceMemory.cpp
  DiskCache.cpp
  Executable.cpp
  HostRun.cpp
  KernelCompiler.cpp
  KernelLoader.cpp
  Nvrtc.cpp
  SharedLibrary.cpp
  Steps.cpp
  USES FuserSupport ${CMAKE_DL_LIBS})
target_include_directories(FuserRuntime PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/codegen-templates)
