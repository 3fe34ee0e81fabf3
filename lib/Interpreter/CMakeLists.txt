add_fuser_library(FuserInterpreter
  Arrays.cpp
  Evaluator.cpp
  Interpreter.cpp
  USES FuserDialect FuserSupport)
