add_fuser_library(FuserSchedule
  Flops.cpp
  Group.cpp
  ProductChoice.cpp
  ProductSchedule.cpp
  StreamSchedule.cpp
  USES FuserDialect)
