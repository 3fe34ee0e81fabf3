//===- Barriers.h - How threads wait for each other -------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_BARRIERS_H
#define FUSER_TEST_EMULATOR_BARRIERS_H

#include "Machine.h"

namespace emulator {

/// Waits until every live lane of `mask` is at `instruction`. One of them then
/// gets their mask, and must call `release` on it; the others get 0 after that.
unsigned gather(const char *instruction, unsigned mask = ~0U);
void release(unsigned lanes);

/// `bar.sync`, or `bar.arrive`. A count of 0 stands for all live threads.
void arriveAtNamedBarrier(Bits name, Bits threads, bool waits);
/// `bar.red.popc`.
Bits voteAtNamedBarrier(Bits name, Bits threads, bool vote);

void arriveAtClusterBarrier();
void awaitClusterBarrier();

void initMbarrier(Bits address, Bits count);
/// Expects `bytes` more, and then arrives once.
void arriveAtMbarrier(Bits address, Bits bytes, bool isLocal);
void completeBytes(Cluster &cluster, Bits address, int64_t bytes);
void awaitMbarrier(Bits address, Bits parity);

void setRegisterCount(Bits count, bool grows);

/// Stops every barrier from waiting for the current thread, which exits.
void leaveBarriers();

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_BARRIERS_H
