//===- Interface.h - What a compiled kernel calls ---------------*- C++ -*-===//
//
// Every kernel includes this, so it includes nothing.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_EMULATOR_INTERFACE_H
#define FUSER_TEST_EMULATOR_INTERFACE_H

#pragma GCC visibility push(default)
namespace emulator {

using Bits = unsigned long long;

struct Coordinates {
  unsigned x, y, z;
};

/// Those of the thread that is running.
extern Coordinates threadIdx, blockIdx, blockDim, gridDim;

struct KernelInfo {
  const char *name;
  /// The `__global__` function, and one that calls it on untyped arguments.
  const void *address;
  void (*call)(void **arguments);
  /// From `__launch_bounds__` and `__cluster_dims__`.
  unsigned maxThreads, minBlocks, clusterSize;
};

// A module calls these three while it loads.
bool declareKernel(const KernelInfo &info);
/// Returns the variable's offset in the block's shared memory.
unsigned declareShared(unsigned bytes, unsigned alignment);
bool declareDynamicShared(unsigned alignment);

char *getStaticShared();
char *getDynamicShared();
unsigned toSharedAddress(const void *pointer);

[[noreturn]] void failAssertion(const char *condition);

void syncThreads();
void syncWarp(unsigned mask);
/// Returns the `value` of lane `source`.
Bits shuffle(unsigned mask, Bits value, unsigned source);
unsigned ballot(unsigned mask, bool vote);

/// An operand of inline PTX: an input's bits, or an output's address and size.
struct Operand {
  Bits bits;
  unsigned outputBytes;
};

void execute(const char *ptx, const Operand *operands);

} // namespace emulator
#pragma GCC visibility pop

#endif // FUSER_TEST_EMULATOR_INTERFACE_H
