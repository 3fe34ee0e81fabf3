file(GLOB templates CONFIGURE_DEPENDS Templates/*/*.cpp)

add_fuser_library(FuserKernels
  Passes/AttentionMatch.cpp
  Passes/BatchMap.cpp
  Passes/ChooseLayouts.cpp
  Passes/ConvolutionChoice.cpp
  Passes/DeferNorms.cpp
  Passes/FindAttention.cpp
  Passes/Fuse.cpp
  Passes/ImageEpilogues.cpp
  Passes/ImageLayouts.cpp
  Passes/JoinInPlace.cpp
  Passes/KernelPipeline.cpp
  Passes/LowerAttention.cpp
  Passes/LowerConvolutions.cpp
  Passes/LowerProducts.cpp
  Passes/LowerReductions.cpp
  Passes/LowerRotations.cpp
  Passes/LowerWindows.cpp
  Passes/MarkDistances.cpp
  Passes/OperandPacker.cpp
  Passes/Partition.cpp
  Passes/ProductChoice.cpp
  Passes/ProductSlices.cpp
  Passes/Projection.cpp
  Passes/Recompute.cpp
  Passes/Rotation.cpp
  Passes/RoundReduced.cpp
  Passes/Schedule.cpp
  Passes/SpelledSoftmax.cpp
  Passes/TrialEpilogue.cpp
  Passes/UnfoldConvolutions.cpp
  Passes/WindowProduct.cpp
  Plan/Group.cpp
  Plan/KernelTemplate.cpp
  Plan/Planner.cpp
  Print/Body.cpp
  Print/BodyText.cpp
  Print/Index.cpp
  Print/KernelInterface.cpp
  Print/MemoryPlan.cpp
  Print/PhaseBuilder.cpp
  Print/Strides.cpp
  ${templates}
  USES FuserKernelDialect FuserTransforms)
target_include_directories(FuserKernels PRIVATE .)
