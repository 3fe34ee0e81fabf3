// The convolution on Hopper's tensor cores, with a fused epilogue.
//
// Blocks are persistent, and each keeps to one block of output channels. Its
// couriers load the input, and its converters make patches of that. Its
// consumers are warpgroups with tiles of their own, so that one multiplies
// while another runs its epilogue.
#pragma once

#include "conv/consumer.cuh"
#include "conv/converter.cuh"
#include "conv/courier.cuh"

namespace fuser {

/// Spare pixels and channels read what nothing writes, and must not look
/// doubtful.
template <class L>
__device__ __forceinline__ void setUp(typename L::Storage &storage) {
  auto clear = [](auto &array) {
#pragma unroll 1
    for (unsigned index = threadIdx.x; index < sizeof array / sizeof(Chunk);
         index += L::kThreads)
      reinterpret_cast<Chunk *>(array)[index] = {};
  };
  clear(storage.patches);
  if constexpr (L::kOutputChannels % L::kColumns != 0)
    clear(storage.lines);
  if (threadIdx.x == 0) {
    for (int box = 0; box < L::kBoxes; ++box) {
      initBarrier(storage.loaded[box], (L::kGatherWidth ? L::kCouriers : 1) +
                                           L::kHasPrologue * L::kCouriers);
      initBarrier(storage.emptied[box],
                  L::kConverters / (L::kHasPrologue ? 1 : 32));
    }
    initBarrier(storage.reloaded, L::kGatherWidth ? L::kConverters : 1);
    for (int patch = 0; patch < L::kPatches; ++patch) {
      initBarrier(storage.read[patch], 128);
      for (auto &barriers : storage.written)
        initBarrier(barriers[patch], 1);
    }
    for (int stage = 0; stage < L::kStages; ++stage) {
      initBarrier(storage.filled[stage], 1);
      initBarrier(storage.used[stage], 4 * L::kConsumers);
    }
    initBarrier(storage.posted, 1);
    initBarrier(storage.heeded, 32);
    storage.isFilterIrregular = 0;
    storage.isOver = false;
  }
  publishBarriers();
}

template <class L, class Operands>
__device__ __forceinline__ void loadChannels(typename L::Storage &storage,
                                             const Operands &operands,
                                             const Place<L> &place) {
  static_assert(L::kColumns <= L::kThreads);
  if (int column = threadIdx.x; column < L::kColumns) {
    int channel = place.getChannel(column);
    float *affine = storage.affine[column / 2].lanes + column % 2;
    affine[0] = operands.scales[channel];
    affine[2] = operands.biases[channel];
    if (operands.faint[channel] != 0 || affine[2] * 0 != 0)
      atomicMax(&storage.isFilterIrregular, 1u);
  }
}

/// Calls `epilogue(tile, product)` on each tile of the results. With a pool,
/// `pool(tile, product, pooling)` has made them of the convolution's pixels.
template <class Config, class Operands, class Pool, class Epilogue>
__device__ __forceinline__ void runConvolution(const Operands &operands,
                                               Pool pool, Epilogue epilogue) {
  using L = ConvolutionLayout<Config>;
  auto &storage = *reinterpret_cast<typename L::Storage *>(getSharedMemory());
  // The shuffle tells the compiler that a warp agrees on it.
  unsigned warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  Place<L> place{};
  place.group = L::getGroup();
  place.firstColumn = blockIdx.x % L::kBlocksInGroup * L::kColumns;
  place.results = L::pool(operands.outputs);

  setUp<L>(storage);
  __syncthreads();
  followPreviousKernel();
  loadChannels<L>(storage, operands, place);
  __syncthreads();
  constexpr unsigned kProducerWarps = L::kFirstConsumer / 32;
  if (warp < kProducerWarps) {
    shrinkRegisters<L::kProducerRegisters>();
    if (warp < L::kCouriers / 32)
      runCouriers<L>(storage, operands);
    else if (L::kIsInStep && warp < L::kFirstConverter / 32)
      FilterLoader<L>(storage, operands.packed, place).stream();
    else
      Converter<L, Operands>(storage, operands).run();
  } else {
    growRegisters<L::kConsumerRegisters>();
    TileConsumer<L, Operands>(storage, operands, place, warp - kProducerWarps)
        .run(pool, epilogue);
  }
}

} // namespace fuser
