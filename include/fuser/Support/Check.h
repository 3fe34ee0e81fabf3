//===- Check.h - Checks that stay on in every build -------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_CHECK_H
#define FUSER_SUPPORT_CHECK_H

#include "llvm/Support/ErrorHandling.h"

/// Ends the process with a message, as only a fault of fuser's can get here.
/// Use it for `llvm_unreachable`, which NDEBUG makes undefined behaviour.
#define FUSER_FAIL(message)                                                    \
  ::llvm::llvm_unreachable_internal("fuser: internal error: " message,         \
                                    __FILE__, __LINE__)

/// Use it for `assert`. NDEBUG must be as MLIR's libraries saw it, which turns
/// that off in most builds.
#define FUSER_CHECK(condition, message)                                        \
  ((condition) ? void() : FUSER_FAIL(message))

#endif // FUSER_SUPPORT_CHECK_H
