//===- Spelling.h - Names in messages ---------------------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_SPELLING_H
#define FUSER_SUPPORT_SPELLING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace fuser {

/// Returns a user's text in single quotes, on one line and of bounded length.
std::string quote(llvm::StringRef text);

/// Returns "; did you mean 'x'?" for the nearest of `known`, or nothing if none
/// is near.
std::string suggest(llvm::StringRef unknown,
                    llvm::ArrayRef<llvm::StringRef> known);

} // namespace fuser

#endif // FUSER_SUPPORT_SPELLING_H
