# pytest runs these two, on the emulator and on a GPU.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(RuntimeTest RuntimeTest.cpp)
target_link_libraries(RuntimeTest PRIVATE FuserRuntime GTest::gmock GTest::gtest_main)
fuser_link_mlir_static(RuntimeTest)

add_executable(exercise Exercise.cpp)
target_link_libraries(exercise PRIVATE FuserDriver)
fuser_link_mlir_static(exercise)

add_custom_target(gpu-bundle
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bundle.sh ${PROJECT_BINARY_DIR}
  DEPENDS exercise fuser fuser-random RuntimeTest
  USES_TERMINAL)
