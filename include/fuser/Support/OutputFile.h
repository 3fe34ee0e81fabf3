//===- OutputFile.h - Writing a file whole or not at all --------*- C++ -*-===//

#ifndef FUSER_SUPPORT_OUTPUTFILE_H
#define FUSER_SUPPORT_OUTPUTFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace fuser {

/// Writes to `path`, or to standard output for "-". After a failure, a full
/// disk included, an existing file is as it was. A link, a pipe or a device is
/// written through, not replaced.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> write);

/// The same, but `writeOther` runs once all else has worked, and if it fails
/// the file stays as it was too.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> write,
                      llvm::function_ref<llvm::Error()> writeOther);

/// Whether writing to `output` would change the regular file `other`, be it
/// through a link or another spelling. Neither needs to exist yet.
bool overwrites(llvm::StringRef output, llvm::StringRef other);

} // namespace fuser

#endif // FUSER_SUPPORT_OUTPUTFILE_H
