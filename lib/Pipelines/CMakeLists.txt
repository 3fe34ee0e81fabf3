add_fuser_library(FuserPipelines
  Pipelines.cpp
  RaiseIfUseful.cpp
  USES FuserConversion FuserTransforms)
add_dependencies(FuserPipelines FuserPipelinesIncGen)
