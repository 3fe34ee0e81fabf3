add_fuser_library(FuserImport
  Arithmetic.cpp
  Import.cpp
  Reader.cpp
  Reductions.cpp
  ModelStep.cpp
  Views.cpp
  USES FuserDialect FuserSupport)
