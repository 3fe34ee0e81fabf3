//===- Templates.h - The embedded CUDA headers ------------------*- C++ -*-===//

#ifndef FUSER_CODEGEN_TEMPLATES_H
#define FUSER_CODEGEN_TEMPLATES_H

#include "fuser/Support/Program.h"

namespace fuser {

/// The text of a file of codegen-templates/, which must exist.
llvm::StringRef getTemplate(llvm::StringRef name);

/// Appends the template after those that it includes, skipping any that
/// `headers` already holds.
void addTemplate(llvm::StringRef name, std::vector<Header> &headers);

} // namespace fuser

#endif // FUSER_CODEGEN_TEMPLATES_H
