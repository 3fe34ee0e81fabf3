//===- Modules.h - Kernels that are linked into the program -----*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_MODULES_H
#define FUSER_TEST_EMULATOR_MODULES_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

namespace emulator {

/// Null if no `__global__` function has this address.
CUfunction findLinkedFunction(const void *address);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_MODULES_H
