add_fuser_library(FuserImport
  Arithmetic.cpp
  Import.cpp
  Reader.cpp
  Reductions.cpp
  Step.cpp
  Views.cpp
  USES FuserDialect FuserSupport)
