//===- fuser.cpp - The fuser program --------------------------------------===//

#include "CommandLine.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

/// Tensors and files say how much they need. This is for all else.
static void reportNoMemory(void *, const char *, bool) {
  std::fputs("fuser: error: not enough host memory for this model\n", stderr);
  std::_Exit(1);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("fuser crashed. Please report it, with the model.\n");
  llvm::install_bad_alloc_error_handler(reportNoMemory);
  // A limit on file size is then an error like a full disk, and no crash.
  std::signal(SIGXFSZ, SIG_IGN);
  return fuser::runCommandLine({argv, argv + argc}, FUSER_VERSION);
}
