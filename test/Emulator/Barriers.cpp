//===- Barriers.cpp - How threads wait for each other ---------------------===//

#include "Barriers.h"

#include <algorithm>
#include <bit>
#include <utility>

using namespace emulator;

template <typename Action>
static void forEachLane(unsigned lanes, Action action) {
  Thread *first = getWarp().lanes;
  for (; lanes != 0; lanes &= lanes - 1)
    action(first[std::countr_zero(lanes)]);
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

unsigned emulator::gather(const char *instruction, unsigned mask) {
  Warp &warp = getWarp();
  unsigned self = 1U << current->index % 32;
  if (!(mask & self))
    fail("%s has the mask %#x, which lacks this lane", instruction, mask);
  auto find = [&] {
    return std::ranges::find_if(warp.gatherings, [&](const auto &gathering) {
      return gathering.instruction == instruction && gathering.mask == mask;
    });
  };

  auto gathering = find();
  if (gathering == warp.gatherings.end())
    gathering = warp.gatherings.insert(gathering, {instruction, mask, 0});
  gathering->arrived |= self;
  if (mask & warp.live & ~gathering->arrived) {
    suspend(instruction);
    if (!std::exchange(current->leads, false))
      return 0;
    gathering = find();
  }
  unsigned lanes = gathering->arrived;
  warp.gatherings.erase(gathering);
  return lanes;
}

void emulator::release(unsigned lanes) {
  forEachLane(lanes, [](Thread &lane) {
    if (&lane != current)
      wake(lane);
  });
}

void emulator::syncWarp(unsigned mask) {
  current->site = __builtin_return_address(0);
  release(gather("__syncwarp", mask));
}

Bits emulator::shuffle(unsigned mask, Bits value, unsigned source) {
  current->site = __builtin_return_address(0);
  current->offered = value;
  current->source = source;
  unsigned lanes = gather("a shuffle", mask);
  forEachLane(lanes, [&](Thread &lane) {
    // A lane that takes no part gives an undefined value.
    lane.received = lanes >> lane.source & 1
                        ? getWarp().lanes[lane.source].offered
                        : ~Bits{0};
  });
  release(lanes);
  return current->received;
}

unsigned emulator::ballot(unsigned mask, bool vote) {
  current->site = __builtin_return_address(0);
  current->offered = Bits{vote} << current->index % 32;
  unsigned lanes = gather("a vote", mask);
  Bits votes = 0;
  forEachLane(lanes, [&](const Thread &lane) { votes |= lane.offered; });
  forEachLane(lanes, [&](Thread &lane) { lane.received = votes; });
  release(lanes);
  return current->received;
}

void emulator::setRegisterCount(Bits count, bool grows) {
  unsigned lanes = gather("setmaxnreg");
  if (lanes == 0)
    return;
  Block &block = *current->block;
  Warp &warp = getWarp();
  if (grows ? count < warp.registers : count > warp.registers)
    fail("setmaxnreg.%s goes from %u registers to %llu", grows ? "inc" : "dec",
         warp.registers, count);
  while (count > warp.registers + block.spareRegisters) {
    block.registerWaiters.push_back(current);
    suspend("setmaxnreg.inc");
  }
  block.spareRegisters += warp.registers - count;
  warp.registers = count;
  wakeAll(block.registerWaiters);
  release(lanes);
}

//===----------------------------------------------------------------------===//
// Blocks and clusters
//===----------------------------------------------------------------------===//

static void openIfFull(NamedBarrier &barrier, const Block &block) {
  if (barrier.arrived ==
      (barrier.expected ? barrier.expected : 32 * block.liveWarps)) {
    barrier.arrived = 0;
    barrier.outcome = std::exchange(barrier.votes, 0);
    wakeAll(barrier.waiters);
  }
}

void emulator::arriveAtNamedBarrier(Bits name, Bits threads, bool waits) {
  Block &block = *current->block;
  if (name >= block.barriers.size() || threads % 32 != 0)
    fail("there is no barrier %llu of %llu threads", name, threads);
  // These barriers count whole warps.
  unsigned lanes = gather("a block's barrier");
  if (lanes == 0)
    return;
  NamedBarrier &barrier = block.barriers[name];
  if (barrier.arrived > 0 && barrier.expected != threads)
    fail("warps disagree on the count of barrier %llu", name);
  barrier.expected = threads;
  barrier.arrived += 32;
  if (waits)
    forEachLane(lanes, [&](Thread &lane) { barrier.waiters.push_back(&lane); });
  openIfFull(barrier, block);
  if (waits)
    suspend("a block's barrier");
  else
    release(lanes);
}

Bits emulator::voteAtNamedBarrier(Bits name, Bits threads, bool vote) {
  NamedBarrier &barrier = current->block->barriers.at(name);
  barrier.votes += vote;
  arriveAtNamedBarrier(name, threads, /*waits=*/true);
  return barrier.outcome;
}

void emulator::syncThreads() {
  current->site = __builtin_return_address(0);
  arriveAtNamedBarrier(0, 0, /*waits=*/true);
}

static void openIfFull(Cluster &cluster) {
  if (cluster.arrived == cluster.liveThreads) {
    cluster.arrived = 0;
    ++cluster.phase;
    wakeAll(cluster.waiters);
  }
}

void emulator::arriveAtClusterBarrier() {
  Cluster &cluster = current->block->cluster;
  if (current->clusterPhase++ != cluster.phase)
    fail("the thread arrives twice at the cluster's barrier");
  ++cluster.arrived;
  openIfFull(cluster);
}

void emulator::awaitClusterBarrier() {
  Cluster &cluster = current->block->cluster;
  if (current->clusterPhase != cluster.phase) {
    cluster.waiters.push_back(current);
    suspend("the cluster's barrier");
  }
}

void emulator::leaveBarriers() {
  Block &block = *current->block;
  Warp &warp = getWarp();
  unsigned self = 1U << current->index % 32;
  warp.live &= ~self;
  for (const Warp::Gathering &gathering : warp.gatherings) {
    if ((gathering.mask & self) &&
        !(gathering.mask & warp.live & ~gathering.arrived)) {
      Thread &leader = warp.lanes[std::countr_zero(gathering.arrived)];
      leader.leads = true;
      wake(leader);
    }
  }
  if (warp.live == 0) {
    --block.liveWarps;
    for (NamedBarrier &barrier : block.barriers)
      openIfFull(barrier, block);
  }

  Cluster &cluster = block.cluster;
  --cluster.liveThreads;
  if (current->clusterPhase != cluster.phase)
    --cluster.arrived;
  if (cluster.arrived > 0)
    openIfFull(cluster);
}

//===----------------------------------------------------------------------===//
// mbarriers
//===----------------------------------------------------------------------===//

/// The bound on an mbarrier's counts of arrivals and of bytes.
static constexpr int64_t kMaxCount = (1 << 20) - 1;

static SharedPlace locateLocal(Bits address) {
  SharedPlace place = locateShared(current->block->cluster, address, 8, 8);
  if (&place.block != current->block)
    fail("a shared::cta address lies in another block");
  return place;
}

static Mbarrier &findMbarrier(SharedPlace place) {
  auto found = place.block.mbarriers.find(place.data);
  if (found == place.block.mbarriers.end())
    fail("the mbarrier at byte %td of block %u is not initialized",
         place.data - place.block.shared.data, place.block.index);
  return found->second;
}

static void endPhaseIfDone(Mbarrier &barrier) {
  if (barrier.pending < 0)
    fail("an mbarrier gets more arrivals than it expects");
  if (std::abs(barrier.pendingBytes) > kMaxCount)
    fail("an mbarrier's count of bytes overflows");
  if (barrier.pending == 0 && barrier.pendingBytes == 0) {
    barrier.pending = barrier.expected;
    ++barrier.phase;
    wakeAll(barrier.waiters);
  }
}

void emulator::initMbarrier(Bits address, Bits count) {
  if (count < 1 || count > kMaxCount)
    fail("an mbarrier cannot count %llu arrivals", count);
  SharedPlace place = locateLocal(address);
  place.block.mbarriers[place.data] = {int64_t(count), int64_t(count)};
}

void emulator::arriveAtMbarrier(Bits address, Bits bytes, bool isLocal) {
  Mbarrier &barrier = findMbarrier(
      isLocal ? locateLocal(address)
              : locateShared(current->block->cluster, address, 8, 8));
  barrier.pendingBytes += int64_t(bytes);
  --barrier.pending;
  endPhaseIfDone(barrier);
  yield();
}

void emulator::completeBytes(Cluster &cluster, Bits address, int64_t bytes) {
  Mbarrier &barrier = findMbarrier(locateShared(cluster, address, 8, 8));
  barrier.pendingBytes -= bytes;
  endPhaseIfDone(barrier);
}

void emulator::awaitMbarrier(Bits address, Bits parity) {
  if (parity > 1)
    fail("%llu is not a parity", parity);
  Mbarrier &barrier = findMbarrier(locateLocal(address));
  while (barrier.phase % 2 == parity) {
    barrier.waiters.push_back(current);
    suspend("an mbarrier");
  }
}
