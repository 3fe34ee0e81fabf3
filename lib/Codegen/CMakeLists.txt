file(GLOB templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/codegen-templates/*)
set(embedded ${PROJECT_BINARY_DIR}/include/fuser/Codegen/Templates.inc)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/codegen-templates
    -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/EmbedTemplates.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/EmbedTemplates.cmake)

add_fuser_library(FuserCodegen
  Body.cpp
  Codegen.cpp
  CudaFile.cpp
  Index.cpp
  KernelInterface.cpp
  MemoryPlan.cpp
  PhaseBuilder.cpp
  PlainProducts.cpp
  ProductKernels.cpp
  StreamKernels.cpp
  Templates.cpp
  TorchFile.cpp
  Views.cpp
  ${embedded}
  USES FuserDialect FuserSchedule)
