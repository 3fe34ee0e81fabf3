cmake_minimum_required(VERSION 3.25)
project(Fuser VERSION 0.1.0 LANGUAGES C CXX) # LLVMConfig's checks need C.

option(FUSER_BUILD_TESTS "Build the tests" ON)
option(FUSER_BUILD_PYTHON "Build the Python package" OFF)
option(FUSER_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "fuser needs MLIR 22 but found ${LLVM_PACKAGE_VERSION}; set MLIR_DIR")
endif()
find_package(nlohmann_json 3.11 REQUIRED)

list(APPEND CMAKE_MODULE_PATH
  ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR} ${PROJECT_SOURCE_DIR}/cmake)
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(AddFuser)

add_subdirectory(include/fuser)
add_subdirectory(lib)
add_subdirectory(tools)
if(NOT SKBUILD) # The wheel has contents of its own.
  include(InstallFuser)
endif()
if(FUSER_BUILD_TESTS)
  add_subdirectory(test)
endif()
