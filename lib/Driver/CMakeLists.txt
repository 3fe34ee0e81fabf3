add_fuser_library(FuserDriver
  Arguments.cpp
  Entry.cpp
  Explain.cpp
  ExplainFormulas.cpp
  ExplainOutput.cpp
  Gpu.cpp
  MlirFile.cpp
  Model.cpp
  Options.cpp
  Pipeline.cpp
  USES FuserCodegen FuserConversion FuserImport FuserInterpreter FuserRuntime
    FuserSchedule FuserTransforms)
fuser_needs_mlir(MLIRBytecodeReader MLIRParser)
