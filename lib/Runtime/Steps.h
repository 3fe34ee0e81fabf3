//===- Steps.h - Puts one step on a stream ----------------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_STEPS_H
#define FUSER_LIB_RUNTIME_STEPS_H

#include "fuser/Support/Program.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace fuser {

/// What a program's steps need of a context. It lives as long as that does.
struct Handles {
  std::vector<void *> functions;
  /// cuBLASLt's, if a step needs it.
  void *productLibrary = nullptr;
};

/// The arguments of one call of `prepare` or `forward`.
struct CallArguments {
  llvm::ArrayRef<void *> inputs, params, outputs;
  void *prepared;
  void *workspace;
  llvm::ArrayRef<int64_t> sizes;
  void *stream;
};

/// Loads cuBLASLt and returns a handle for the current context.
llvm::Expected<void *> createProductLibrary();

llvm::Error enqueue(const Step &step, const Program &program,
                    const Handles &handles, const CallArguments &call);

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_STEPS_H
