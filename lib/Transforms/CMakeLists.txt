add_fuser_library(FuserTransforms
  Simplify.cpp
  SplitPrepare.cpp
  WidenPrepare.cpp
  USES FuserDialect FuserSchedule)
fuser_needs_mlir(MLIRPass MLIRTransforms MLIRTransformUtils)
