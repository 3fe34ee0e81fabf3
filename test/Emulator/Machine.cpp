//===- Machine.cpp - Threads, blocks and their scheduling -----------------===//

#include "Machine.h"

#include "Barriers.h"

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <list>
#include <string>
#include <sys/mman.h>

using namespace emulator;

Coordinates emulator::threadIdx, emulator::blockIdx, emulator::blockDim,
    emulator::gridDim;
Thread *emulator::current;

static constexpr size_t kPageBytes = 4096;
static constexpr size_t kGuardBytes = 1 << 20;
static constexpr size_t kStackBytes = 256 << 10;
/// The system keeps the start of a block's shared addresses.
static constexpr unsigned kSharedStart = 1024;
static constexpr int kRankShift = 24;

namespace {
struct Order {
  bool favorsLastThreads;
  /// Whether asynchronous work ends at once, or only when no thread can run.
  bool isEager;
};

constexpr std::array<Order, 3> kOrders = {
    {{false, false}, {true, false}, {false, true}}};

struct Scheduler {
  const Grid *grid = nullptr;
  Cluster cluster;
  std::list<Block> blocks;
  Order order{};
  /// By priority.
  std::vector<Warp *> warps;
  std::vector<std::function<void()>> asyncWork;
  /// Kept from grid to grid.
  std::vector<char *> stacks;
  void *stackPointer = nullptr;
  sigjmp_buf onFault{};
};
} // namespace

static Scheduler scheduler;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static size_t roundUp(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

static char *reserve(size_t bytes) {
  void *mapping = mmap(nullptr, bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapping == MAP_FAILED ? nullptr : static_cast<char *>(mapping);
}

GuardedMemory::GuardedMemory(size_t bytes, size_t alignment)
    : bytes(bytes), mappedBytes(roundUp(bytes, kPageBytes) + 2 * kGuardBytes) {
  size_t usable = roundUp(bytes, kPageBytes);
  mapping = reserve(mappedBytes);
  if (!mapping ||
      mprotect(mapping + kGuardBytes, usable, PROT_READ | PROT_WRITE) != 0)
    return;
  std::memset(mapping + kGuardBytes, kPoison, usable);
  data = mapping + kGuardBytes + usable - roundUp(bytes, alignment);
}

GuardedMemory::~GuardedMemory() {
  if (mapping)
    munmap(mapping, mappedBytes);
}

bool GuardedMemory::isIntact() const {
  return std::all_of(data + bytes, mapping + mappedBytes - kGuardBytes,
                     [](unsigned char byte) { return byte == kPoison; });
}

char *emulator::getStaticShared() { return current->block->shared.data; }

char *emulator::getDynamicShared() {
  return getStaticShared() + scheduler.grid->dynamicSharedOffset;
}

unsigned emulator::toSharedAddress(const void *pointer) {
  const Block &block = *current->block;
  size_t offset = static_cast<const char *>(pointer) - block.shared.data;
  if (offset > block.shared.bytes) {
    current->site = __builtin_return_address(0);
    fail("%p is not in the block's shared memory", pointer);
  }
  return (block.rank << kRankShift) + kSharedStart + unsigned(offset);
}

Bits emulator::mapToBlock(Bits address, Bits rank) {
  return address % (Bits{1} << kRankShift) + (rank << kRankShift);
}

SharedPlace emulator::locateShared(Cluster &cluster, Bits address, size_t bytes,
                                   size_t alignment) {
  Bits rank = address >> kRankShift;
  if (rank >= cluster.blocks.size())
    fail("the cluster has no block %llu", rank);
  Block &block = *cluster.blocks[rank];
  if (block.liveWarps == 0)
    fail("block %u has exited, but its shared memory is in use", block.index);
  Bits local = mapToBlock(address, 0);
  if (local < kSharedStart || local - kSharedStart + bytes > block.shared.bytes)
    fail("%zu bytes at shared address %#llx are out of bounds", bytes, local);
  if (local % alignment != 0)
    fail("shared address %#llx is not aligned to %zu bytes", local, alignment);
  return {block, block.shared.data + (local - kSharedStart)};
}

//===----------------------------------------------------------------------===//
// Fibers
//===----------------------------------------------------------------------===//

/// The registers that a callee saves on x86-64.
static constexpr int kSavedRegisters = 6;

extern "C" void emulatorSwitchStack(void **from, void *to);
asm(R"(
  .pushsection .text
  .hidden emulatorSwitchStack
  .globl emulatorSwitchStack
emulatorSwitchStack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

void emulator::suspend(const char *waitsAt) {
  current->waitsAt = waitsAt;
  emulatorSwitchStack(&current->stackPointer, scheduler.stackPointer);
}

void emulator::wake(Thread &thread) {
  thread.block->warps[thread.index / 32].ready |= 1U << thread.index % 32;
}

void emulator::wakeAll(Waiters &waiters) {
  for (Thread *thread : waiters)
    wake(*thread);
  waiters.clear();
}

void emulator::yield() {
  wake(*current);
  suspend("nothing");
}

void emulator::startAsync(std::function<void()> finish) {
  scheduler.asyncWork.push_back(std::move(finish));
}

static void runThread() {
  scheduler.grid->kernel.call(scheduler.grid->arguments);
  if (!current->wgmmas.empty())
    fail("the thread exits with a wgmma in flight");
  current->hasExited = true;
  leaveBarriers();
  suspend("nothing");
}

static void giveStack(Thread &thread, size_t number) {
  if (number == scheduler.stacks.size()) {
    char *stack = reserve(kPageBytes + kStackBytes);
    if (!stack ||
        mprotect(stack + kPageBytes, kStackBytes, PROT_READ | PROT_WRITE) != 0)
      fail("the host has no room for a stack");
    scheduler.stacks.push_back(stack + kPageBytes);
  }
  // Staggered tops keep the stacks out of each other's cache sets.
  char *top = scheduler.stacks[number] + kStackBytes - number % 64 * 64;
  auto **frame = reinterpret_cast<void **>(top) - 2;
  frame[0] = reinterpret_cast<void *>(runThread);
  frame[1] = nullptr;
  thread.stackPointer = static_cast<void *>(frame - kSavedRegisters);
}

//===----------------------------------------------------------------------===//
// Faults
//===----------------------------------------------------------------------===//

static void printSource(const void *site) {
  Dl_info module;
  if (!site || !dladdr(site, &module))
    return;
  // A return address belongs to the instruction after the call.
  auto offset = static_cast<const char *>(site) -
                static_cast<const char *>(module.dli_fbase) - 1;
  std::string command =
      "'" EMULATOR_SYMBOLIZER "' -p -s --functions=none -e '" +
      std::string(module.dli_fname) + "' " + std::to_string(offset) + " >&2";
  // NOLINTNEXTLINE(bugprone-command-processor): the path is the emulator's own.
  if (std::system(command.c_str()) != 0)
    std::fputs("(no source line)\n", stderr);
}

void emulator::fail(const char *format, ...) {
  std::fprintf(stderr, "emulator: in kernel %s", scheduler.grid->kernel.name);
  if (current)
    std::fprintf(stderr, ", block %u, thread %u", current->block->index,
                 current->index);
  std::fputs(": ", stderr);
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputs("\n", stderr);
  if (current)
    printSource(current->site);
  siglongjmp(scheduler.onFault, 1);
}

static void onSignal(int number, siginfo_t *info, void *context) {
  if (current) {
    greg_t counter =
        static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
    current->site = reinterpret_cast<const void *>(counter + 1);
  }
  fail("%s at address %p", strsignal(number), info->si_addr);
}

// Kernels are built with two of UBSan's checks, which call these.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void
__ubsan_handle_type_mismatch_v1_abort(void *, void *pointer) {
  current->site = __builtin_return_address(0);
  fail("misaligned address %p", pointer);
}

extern "C" [[gnu::visibility("default")]] void
__ubsan_handle_out_of_bounds_abort(void *, long index) {
  current->site = __builtin_return_address(0);
  fail("index %ld is outside its array", index);
}
// NOLINTEND(bugprone-reserved-identifier)

[[noreturn]] static void reportDeadlock() {
  for (const Block &block : scheduler.blocks) {
    for (auto first = block.threads.begin(); first != block.threads.end();) {
      auto end = std::find_if(first, block.threads.end(), [&](auto &thread) {
        return thread.hasExited != first->hasExited ||
               thread.waitsAt != first->waitsAt || thread.site != first->site;
      });
      if (!first->hasExited) {
        std::fprintf(stderr,
                     "emulator: block %u, threads %u to %u wait at %s\n",
                     block.index, first->index, end[-1].index, first->waitsAt);
        printSource(first->site);
      }
      first = end;
    }
    for (const auto &[data, barrier] : block.mbarriers)
      if (!barrier.waiters.empty())
        std::fprintf(stderr,
                     "emulator: block %u, the mbarrier at byte %td lacks %ld "
                     "arrivals and %ld bytes in phase %u\n",
                     block.index, data - block.shared.data, barrier.pending,
                     barrier.pendingBytes, barrier.phase);
  }
  fail("deadlock");
}

//===----------------------------------------------------------------------===//
// Grids
//===----------------------------------------------------------------------===//

Block::Block(Cluster &cluster, unsigned index, unsigned rank)
    : cluster(cluster), index(index), rank(rank), threads(blockDim.x),
      warps((blockDim.x + 31) / 32), liveWarps(warps.size()),
      shared(scheduler.grid->sharedBytes, 1024) {
  for (unsigned number = 0; number < threads.size(); ++number) {
    threads[number].block = this;
    threads[number].index = number;
    Warp &warp = warps[number / 32];
    warp.lanes = &threads[number - number % 32];
    warp.live |= 1U << number % 32;
    // What ptxas gives a kernel that uses `setmaxnreg`.
    const KernelInfo &kernel = scheduler.grid->kernel;
    warp.registers =
        std::min(65536 / kernel.maxThreads / kernel.minBlocks, 255U) / 8 * 8;
  }
}

static void startCluster(unsigned number) {
  const Grid &grid = *scheduler.grid;
  scheduler.blocks.clear();
  scheduler.warps.clear();
  scheduler.asyncWork.clear();
  Cluster &cluster = scheduler.cluster = {};
  for (unsigned rank = 0; rank < grid.kernel.clusterSize; ++rank) {
    Block &block = scheduler.blocks.emplace_back(
        cluster, number * grid.kernel.clusterSize + rank, rank);
    cluster.blocks.push_back(&block);
    for (Warp &warp : block.warps)
      scheduler.warps.push_back(&warp);
    for (Thread &thread : block.threads) {
      giveStack(thread, cluster.liveThreads++);
      wake(thread);
    }
  }
  scheduler.order = kOrders[(number + grid.turn) % kOrders.size()];
  if (scheduler.order.favorsLastThreads)
    std::ranges::reverse(scheduler.warps);
}

static Thread *takeReadyThread() {
  for (Warp *warp : scheduler.warps) {
    if (warp->ready == 0)
      continue;
    int lane = scheduler.order.favorsLastThreads
                   ? 31 - std::countl_zero(warp->ready)
                   : std::countr_zero(warp->ready);
    warp->ready &= ~(1U << lane);
    return warp->lanes + lane;
  }
  return nullptr;
}

static void runCluster() {
  while (true) {
    bool hasAsyncWork = !scheduler.asyncWork.empty();
    current =
        hasAsyncWork && scheduler.order.isEager ? nullptr : takeReadyThread();
    if (!current && !hasAsyncWork)
      break;
    if (!current) {
      // The newest first, as a kernel may assume no order.
      std::function<void()> finish = std::move(scheduler.asyncWork.back());
      scheduler.asyncWork.pop_back();
      finish();
      continue;
    }
    threadIdx.x = current->index;
    blockIdx.x = current->block->index;
    emulatorSwitchStack(&scheduler.stackPointer, current->stackPointer);
    current = nullptr;
  }

  if (scheduler.cluster.liveThreads > 0)
    reportDeadlock();
  for (const Block &block : scheduler.blocks) {
    if (!block.shared.isIntact())
      fail("block %u wrote past its shared memory", block.index);
    if (scheduler.grid->overlapsPrevious && !block.hasAwaitedPrevious)
      fail("block %u may overlap the previous kernel, but never runs "
           "griddepcontrol.wait",
           block.index);
  }
}

static bool runClusters(const Grid &grid) {
  if (sigsetjmp(scheduler.onFault, /*savemask=*/1) != 0)
    return false;
  // Backwards, as a kernel may assume no order.
  for (unsigned number = grid.blocks / grid.kernel.clusterSize; number-- > 0;) {
    startCluster(number);
    runCluster();
  }
  return true;
}

void emulator::failAssertion(const char *condition) {
  fail("the assertion `%s` failed", condition);
}

bool emulator::run(const Grid &grid) {
  scheduler.grid = &grid;
  gridDim = {grid.blocks, 1, 1};
  blockDim = {grid.threads, 1, 1};

  constexpr std::array kSignals = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
  std::array<struct sigaction, kSignals.size()> previous{};
  struct sigaction handler{};
  handler.sa_sigaction = onSignal;
  handler.sa_flags = SA_SIGINFO;
  for (size_t index = 0; index < kSignals.size(); ++index)
    sigaction(kSignals[index], &handler, &previous[index]);
  bool succeeded = runClusters(grid);
  for (size_t index = 0; index < kSignals.size(); ++index)
    sigaction(kSignals[index], &previous[index], nullptr);
  current = nullptr;
  return succeeded;
}
