//===- fuser.cpp - The fuser program --------------------------------------===//

#include "CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("fuser crashed. Please report it, with the model.\n");
  return fuser::runCommandLine({argv, argv + argc}, FUSER_VERSION);
}
