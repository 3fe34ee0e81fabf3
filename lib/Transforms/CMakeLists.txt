add_fuser_library(FuserTransforms
  Fuse.cpp
  KernelPipeline.cpp
  LowerProducts.cpp
  LowerReductions.cpp
  Partition.cpp
  Simplify.cpp
  SplitPrepare.cpp
  WidenPrepare.cpp
  USES FuserDialect FuserSchedule)
fuser_needs_mlir(MLIRPass MLIRTransforms MLIRTransformUtils)
