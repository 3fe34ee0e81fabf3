//===- TorchFile.h - From a Program to one Python file ----------*- C++ -*-===//

#ifndef FUSER_CODEGEN_TORCHFILE_H
#define FUSER_CODEGEN_TORCHFILE_H

#include "fuser/Codegen/TrackedProgram.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

namespace fuser {

/// Prints a file that defines `ModelNew` and needs only PyTorch and nvcc. The
/// ranges bound the random values of each input and parameter.
void printTorchFile(const TrackedProgram &tracked,
                    llvm::ArrayRef<std::pair<double, double>> inputRanges,
                    llvm::ArrayRef<std::pair<double, double>> paramRanges,
                    llvm::raw_ostream &os);

/// Internal: the parts of that file, for a caller with a `ModelNew` of its own.
/// The header is comments and then the code that the other parts need.
void printTorchHeader(llvm::raw_ostream &os);
void printTorchKernels(const TrackedProgram &tracked, llvm::StringRef variable,
                       llvm::raw_ostream &os);
void printTorchMain(llvm::raw_ostream &os);

} // namespace fuser

#endif // FUSER_CODEGEN_TORCHFILE_H
