//===- fuser.cpp - The fuser program --------------------------------------===//

#include "CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <csignal>

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("fuser crashed. Please report it, with the model.\n");
  // A limit on file size is then an error like a full disk, and no crash.
  std::signal(SIGXFSZ, SIG_IGN);
  return fuser::runCommandLine({argv, argv + argc}, FUSER_VERSION);
}
