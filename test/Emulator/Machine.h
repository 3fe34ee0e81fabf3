//===- Machine.h - Threads, blocks and their scheduling ---------*- C++ -*-===//
//
// A GPU thread is a fiber, and one runs at a time. The orders are extreme ones,
// to show a missing barrier: one warp outruns the next as far as it can.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_EMULATOR_MACHINE_H
#define FUSER_TEST_EMULATOR_MACHINE_H

#include "Interface.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace emulator {

/// What memory holds before anything writes it: NaN in every type.
inline constexpr unsigned char kPoison = 0xff;

/// Poisoned memory between two pages that fault.
class GuardedMemory {
public:
  GuardedMemory(size_t bytes, size_t alignment);
  GuardedMemory(const GuardedMemory &) = delete;
  ~GuardedMemory();

  /// Whether the padding between the end and the guard is as it was.
  bool isIntact() const;

  /// Null if the host has too little memory.
  char *data = nullptr;
  size_t bytes;

private:
  char *mapping;
  size_t mappedBytes;
};

struct Block;
struct Cluster;
struct Thread;

using Waiters = std::vector<Thread *>;

/// A `wgmma` that has not ended, as one thread issued it.
struct Wgmma {
  enum Type : uint8_t { Half, BFloat, Tf32 };

  int columns;
  Type type;
  bool accumulates, hasFragment, isATransposed, isBTransposed;
  int sign;
  Bits a, b;
  std::array<uint32_t, 4> fragment;
  std::array<float *, 128> sums;
};

struct Thread {
  Block *block = nullptr;
  unsigned index = 0;
  void *stackPointer = nullptr;
  bool hasExited = false;

  /// For reports: what it waits at, and where its kernel last called in.
  const char *waitsAt = nullptr;
  const void *site = nullptr;

  /// Set when it is woken to finish an instruction for its warp.
  bool leads = false;
  Bits offered = 0, received = 0;
  unsigned source = 0;
  unsigned clusterPhase = 0;

  bool hasFencedWgmma = false;
  std::vector<Wgmma> wgmmas;
  /// The number of `wgmmas` in each committed group.
  std::vector<size_t> wgmmaGroups;
};

struct Warp {
  /// Lanes that wait for the rest of `mask` at one instruction.
  struct Gathering {
    const char *instruction;
    unsigned mask, arrived;
  };

  Thread *lanes = nullptr;
  unsigned live = 0, ready = 0;
  unsigned registers = 0;
  std::vector<Gathering> gatherings;
};

struct NamedBarrier {
  /// In threads. None expected means all that are live.
  unsigned arrived = 0, expected = 0;
  /// Those so far, and those with which it last opened.
  unsigned votes = 0, outcome = 0;
  Waiters waiters;
};

struct Mbarrier {
  int64_t expected = 0, pending = 0, pendingBytes = 0;
  unsigned phase = 0;
  Waiters waiters;
};

struct Block {
  Block(Cluster &cluster, unsigned index, unsigned rank);

  Cluster &cluster;
  unsigned index, rank;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  unsigned liveWarps = 0;
  GuardedMemory shared;
  std::array<NamedBarrier, 16> barriers;
  std::map<const char *, Mbarrier> mbarriers;
  /// What `setmaxnreg` has given up, summed over warps, and who wants it.
  unsigned spareRegisters = 0;
  Waiters registerWaiters;
  bool hasAwaitedPrevious = false;
};

struct Cluster {
  std::vector<Block *> blocks;
  unsigned liveThreads = 0;
  unsigned arrived = 0, phase = 0;
  Waiters waiters;
};

struct Grid {
  const KernelInfo &kernel;
  void **arguments;
  unsigned blocks, threads;
  unsigned dynamicSharedOffset, sharedBytes;
  bool overlapsPrevious;
  /// How often the kernel has run, which varies the order of its threads.
  unsigned turn;
};

/// Returns false after it has reported a fault on standard error.
bool run(const Grid &grid);

/// Reports a fault and ends the grid.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

/// The thread that is running; null while asynchronous work ends.
extern Thread *current;

inline Warp &getWarp() { return current->block->warps[current->index / 32]; }

/// Stops the current thread until something wakes it.
void suspend(const char *waitsAt);
void wake(Thread &thread);
void wakeAll(Waiters &waiters);
/// Lets any thread that has priority run first.
void yield();

/// Runs `finish` at some later time.
void startAsync(std::function<void()> finish);

/// Where an address of the `shared::cluster` space lies.
struct SharedPlace {
  Block &block;
  char *data;
};

SharedPlace locateShared(Cluster &cluster, Bits address, size_t bytes,
                         size_t alignment);
Bits mapToBlock(Bits address, Bits rank);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_MACHINE_H
