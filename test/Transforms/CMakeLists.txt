add_executable(fuser-check-rules CheckRules.cpp)
target_link_libraries(fuser-check-rules PRIVATE
  FuserImport FuserInterpreter FuserTransforms)
fuser_link_mlir_static(fuser-check-rules MLIRParser)
