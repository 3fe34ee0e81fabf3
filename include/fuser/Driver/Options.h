//===- Options.h - Internal: options as users spell them --------*- C++ -*-===//

#ifndef FUSER_DRIVER_OPTIONS_H
#define FUSER_DRIVER_OPTIONS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace fuser {

/// Turns "sm_90" into 90.
llvm::Expected<int> parseArch(llvm::StringRef text);

/// Fails unless each name is a rule's, or "all".
llvm::Error checkRuleNames(llvm::ArrayRef<std::string> names);

} // namespace fuser

#endif // FUSER_DRIVER_OPTIONS_H
