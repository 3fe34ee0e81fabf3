// The product on Hopper's tensor cores, with a fused epilogue.
//
// Blocks are persistent, and each warpgroup has one role. The first loads. The
// next one or two, the consumers, multiply. They run the epilogue themselves,
// or hand some or all of their sums to further ones, the finishers, and start
// on the next tile.
#pragma once

#include "product/epilogue.cuh"
#include "product/load.cuh"
#include "product/multiply.cuh"

namespace fuser {

template <class L>
__device__ __forceinline__ void initBarriers(typename L::Storage &storage) {
  for (int stage = 0; stage < L::kStages; ++stage) {
    initBarrier(storage.loaded[stage], 1);
    initBarrier(storage.consumed[stage], L::kConsumerWarps * L::kClusterSize);
  }
  for (int warp = 0; warp < L::kConsumerWarps; ++warp) {
    initBarrier(storage.staged[warp], 32);
    initBarrier(storage.drained[warp], 32);
  }
  publishBarriers();
}

template <class L, int SliceCount>
__device__ __forceinline__ void
produce(typename L::Storage &storage,
        const ProductOperands<SliceCount> &operands) {
  Producer<L> producer(storage);
  forEachTask<L>(operands, [&](const ProductTask &task) {
    producer.template load<typename L::InputWindows>(operands.input,
                                                     operands.weight, task);
    if constexpr (L::kProducts == 2)
      producer.template load<typename L::SecondWindows>(
          operands.secondInput, operands.secondWeight,
          task.moveTo<L>(operands.secondInput));
  });
  producer.finish();
}

template <class L, int SliceCount, class Prefetch, class Epilogue>
__device__ __forceinline__ void
consume(typename L::Storage &storage,
        const ProductOperands<SliceCount> &operands, int warp,
        Prefetch prefetchInputs, Epilogue epilogue) {
  Consumer<L> consumer(storage, warp / 4, operands.input, operands.weight);
  typename L::Staging &staging = storage.staging[warp];
  unsigned parity = 0;
  Handover inWarp{[] { __syncwarp(); }, [] { __syncwarp(); }};
  forEachTask<L>(operands, [&](const ProductTask &task) {
    Index rowInMatrix = Index(task.firstRow) + warp * L::kWarpRows;
    Index top = task.matrix * operands.input.rows;
    Index firstRow = top + rowInMatrix, endRow = top + operands.input.rows;
    prefetchTile<L>(task, firstRow, endRow, prefetchInputs);
    float sums[L::kSums];
    if constexpr (L::kProducts == 2)
      consumer.multiplyBoth(task, task.moveTo<L>(operands.secondInput), sums);
    else if constexpr (L::kIsScaled)
      mendSums<L>(operands.input, operands.weight, task, rowInMatrix,
                  consumer.multiply(task, sums), sums);
    else
      consumer.multiply(task, sums);
    if constexpr (L::kFinishers > 0) {
      wait(storage.drained[warp], parity ^= 1);
      stageRows<L>(staging, sums, 0);
      arrive(storage.staged[warp]);
      if constexpr (L::kOwnRows > 0)
        drainRows<L, L::kHandedRows, L::kOwnRows>(staging, task, firstRow,
                                                  endRow, inWarp, epilogue);
    } else if (firstRow < endRow) {
      if constexpr (L::kSplits > 1) {
        if (!combineSplits<L>(sums, task, warp, operands.partials,
                              operands.counters))
          return;
      }
#pragma unroll 1
      for (int row = 0; row < L::kWarpRows; row += L::kStagedRows) {
        stageRows<L>(staging, sums, row);
        drainRows<L, 0, L::kStagedRows>(staging, task, firstRow + row, endRow,
                                        inWarp, epilogue);
      }
    }
  });
  consumer.finish();
}

/// Runs the epilogue for its share of the consumers' warps.
template <class L, int SliceCount, class Epilogue>
__device__ __forceinline__ void
finish(typename L::Storage &storage,
       const ProductOperands<SliceCount> &operands, int firstWarp,
       Epilogue epilogue) {
  unsigned parity = 0;
  forEachTask<L>(operands, [&](const ProductTask &task) {
    Index top = task.matrix * operands.input.rows;
#pragma unroll 1
    for (int warp = firstWarp; warp < L::kConsumerWarps;
         warp += 4 * L::kFinishers) {
      drainRows<L, 0, L::kHandedRows>(
          storage.staging[warp], task,
          top + task.firstRow + warp * L::kWarpRows, top + operands.input.rows,
          Handover{[&] { wait(storage.staged[warp], parity); },
                   [&] { arrive(storage.drained[warp]); }},
          epilogue);
    }
    parity ^= 1;
  });
}

template <class L, int Count>
__device__ __forceinline__ void tradeRegisters() {
  if constexpr (L::kTradesRegisters && Count < L::kInitialRegisters)
    shrinkRegisters<Count>();
  else if constexpr (L::kTradesRegisters && Count > L::kInitialRegisters)
    growRegisters<(Count < 232 ? Count : 232)>();
}

/// `prefetchInputs(offset)` asks for what the epilogue will read at an offset
/// in the result.
template <class Config, int SliceCount, class Prefetch, class Epilogue>
__device__ __forceinline__ void
runProduct(const ProductOperands<SliceCount> &operands, Prefetch prefetchInputs,
           Epilogue epilogue) {
  using L = ProductLayout<Config>;
  auto &storage = *reinterpret_cast<typename L::Storage *>(getSharedMemory());
  if (threadIdx.x == 0) {
    if (operands.input.inner > 0) {
      prefetch(*operands.input.planes[0]);
      prefetch(*operands.weight.planes[0]);
    }
    initBarriers<L>(storage);
  }
  if constexpr (L::kClusterSize > 1)
    syncCluster();
  else
    __syncthreads();
  followPreviousKernel();

  // The shuffle tells the compiler that a warp agrees on its role.
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp < 4) {
    tradeRegisters<L, L::kProducerRegisters>();
    if (threadIdx.x == 0)
      produce<L>(storage, operands);
  } else if (L::kFinishers == 0 || warp < 4 + L::kConsumerWarps) {
    tradeRegisters<L, L::kConsumerRegisters>();
    consume<L>(storage, operands, warp - 4, prefetchInputs, epilogue);
  } else if constexpr (L::kFinishers > 0) {
    tradeRegisters<L, L::kSpareRegisters / L::kFinishers / 8 * 8>();
    finish<L>(storage, operands, warp - 4 - L::kConsumerWarps, epilogue);
  }
}

} // namespace fuser
