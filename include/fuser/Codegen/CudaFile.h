//===- CudaFile.h - From a Program to one CUDA source file ------*- C++ -*-===//

#ifndef FUSER_CODEGEN_CUDAFILE_H
#define FUSER_CODEGEN_CUDAFILE_H

#include "fuser/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

namespace fuser {

/// Prints a file that nvcc builds alone, with the C interface of
/// docs/c-interface.md:
///
///   size_t fuser_prepared_bytes(void);
///   size_t fuser_prepare_workspace_bytes(void);
///   size_t fuser_forward_workspace_bytes(int64_t rows);
///   int fuser_prepare(const void *const *params, void *prepared,
///                     void *workspace, cudaStream_t stream);
///   int fuser_forward(const void *const *inputs, void *const *outputs,
///                     const void *prepared, void *workspace, int64_t rows,
///                     cudaStream_t stream);
///   const char *fuser_error_string(int status);
///
/// Users' names appear only in comments, escaped to printable ASCII.
void printCudaFile(const Program &program, llvm::raw_ostream &os);

/// The `-gencode=...` flag that builds the file for `target`.
std::string getGencodeFlag(const Target &target);

} // namespace fuser

#endif // FUSER_CODEGEN_CUDAFILE_H
