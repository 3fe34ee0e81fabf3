add_fuser_library(FuserImport
  Arithmetic.cpp
  Import.cpp
  ModelBuilder.cpp
  ModelStep.cpp
  Reader.cpp
  Reductions.cpp
  Views.cpp
  USES FuserDialect FuserSupport)
