add_fuser_library(FuserSchedule
  Flops.cpp
  Group.cpp
  ProductSchedule.cpp
  StreamSchedule.cpp
  USES FuserDialect)
