# Stand-ins for CUDA's libraries that run kernels on the CPU. With
# build/test/Emulator on LD_LIBRARY_PATH, fuser sees a GPU.

find_program(FUSER_EMULATOR_CLANG clang++
  PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
if(NOT FUSER_CUDA_INCLUDE_DIR OR NOT FUSER_EMULATOR_CLANG
    OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "No GPU emulator: it needs CUDA's headers, clang++ and x86-64")
  return()
endif()

# Fibers and their signal handlers would only confuse a sanitizer.
add_compile_options(-O3 -march=x86-64-v3 -fno-trapping-math -U_FORTIFY_SOURCE
  -fno-sanitize=all)
include_directories(SYSTEM ${FUSER_CUDA_INCLUDE_DIR})
add_custom_target(emulator)

function(add_stand_in name version)
  add_library(Emulated${name} SHARED ${ARGN})
  set_target_properties(Emulated${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(emulator Emulated${name})
endfunction()

add_stand_in(cuda 1
  Barriers.cpp CudaRuntime.cpp Driver.cpp Instructions.cpp Machine.cpp Ptx.cpp
  TensorCores.cpp)
target_compile_definitions(Emulatedcuda PRIVATE
  EMULATOR_SYMBOLIZER="${LLVM_TOOLS_BINARY_DIR}/llvm-symbolizer")

add_stand_in(cublasLt 13 CublasLt.cpp)
add_stand_in(nvidia-ml 1 Nvml.cpp)

set(kernel_flags
  "-O1 -march=x86-64-v3 -fPIC -fvisibility=hidden -gline-tables-only \
-fno-exceptions -fno-threadsafe-statics -fno-strict-aliasing -ffp-contract=fast \
-fsanitize=alignment,array-bounds -fno-sanitize-recover=all \
-fno-optimize-sibling-calls -fno-sanitize-link-runtime -fuse-ld=lld")
add_library(EmulatorTranslate OBJECT Translate.cpp)
add_stand_in(nvrtc 13 Nvrtc.cpp $<TARGET_OBJECTS:EmulatorTranslate>)
target_compile_definitions(Emulatednvrtc PRIVATE
  EMULATOR_CLANG="${FUSER_EMULATOR_CLANG}"
  EMULATOR_DRIVER="$<TARGET_FILE:Emulatedcuda>"
  EMULATOR_KERNEL_FLAGS="${kernel_flags}"
  EMULATOR_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/Prelude.cuh")
add_dependencies(Emulatednvrtc Emulatedcuda)
# The kernel cache sees a relinked library as a new compiler.
set_property(TARGET Emulatednvrtc PROPERTY LINK_DEPENDS
  ${CMAKE_CURRENT_SOURCE_DIR}/Interface.h ${CMAKE_CURRENT_SOURCE_DIR}/Prelude.cuh)

add_executable(emulated-translate TranslateMain.cpp $<TARGET_OBJECTS:EmulatorTranslate>)
set_target_properties(emulated-translate PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(emulator emulated-translate)
configure_file(emulated-nvcc.in emulated-nvcc @ONLY)
