// wgmma empties the product's ring of stages.
#pragma once

#include "product/careful.cuh"
#include "sm90/wgmma.cuh"

namespace fuser {

/// A warpgroup that multiplies 64 rows of each tile.
template <class L>
class Consumer {
public:
  using Sums = float[L::kSums];

  __device__ Consumer(typename L::Storage &storage, int index,
                      const Operand &input, const Operand &weight)
      : storage(storage), index(index), input(input), weight(weight) {
    // The shuffle tells the compiler that a warp agrees on its loop.
    if constexpr (L::kHasCentre)
      centre = __shfl_sync(~0u, input.getCentre(), 0);
    if (index == 1)
      passTurn();
  }

  /// Returns what `mendSums` needs to know of the sums, if they are scaled.
  __device__ __forceinline__ Doubt<L> multiply(const ProductTask &task,
                                               Sums &sums) {
    Doubt<L> doubt;
    // wgmma could ignore their old values, but where those are undefined,
    // ptxas 12 serializes it and ptxas 13.2 spills.
#pragma unroll
    for (float &sum : sums)
      sum = 0;
    if constexpr (!L::kIsScaled) {
      multiplyOneTerm(task, sums);
    } else if constexpr (L::kTerms == 1) {
      float runs[2], units[2];
      doubt.loadCounts(weight, task);
      loadRuns(task, 0, runs);
      multiplyOneTerm(task, sums);
      openRuns(runs, true, doubt, units);
      doubt.setBounds();
#pragma unroll
      for (int i = 0; i < L::kSums; ++i)
        sums[i] *= units[i / 2 % 2];
    } else if (L::kHasCentre && centre != 0) {
      // Few layers have a centre, so the others get a loop without it.
      multiplyTwoTerms<L::kHasCentre>(task, doubt, sums);
    } else {
      multiplyTwoTerms<false>(task, doubt, sums);
    }
    if (L::kTerms == 2 && input.inner <= kFewTerms)
      doubt.extend();
    return doubt;
  }

  /// Two products each make one half of the sums.
  __device__ __forceinline__ void multiplyBoth(const ProductTask &first,
                                               const ProductTask &second,
                                               Sums &sums) {
    constexpr int kHalf = L::kSums / 2;
    float halves[2][kHalf] = {};
    multiplyOneTerm(first, halves[0]);
    multiplyOneTerm(second, halves[1]);
#pragma unroll
    for (int i = 0; i < L::kSums; ++i)
      sums[i] = halves[i / kHalf][i % kHalf];
  }

  __device__ __forceinline__ void finish() {
    if (index == 0)
      awaitTurn();
  }

private:
  using Descriptor = unsigned long long;
  using Element = typename L::Element;
  using Left = SharedMatrix<L::Input::kIsTransposed>;
  using Right = SharedMatrix<L::Weight::kIsTransposed>;
  /// With two terms, a line has two steps of `hi` and then two of `lo`.
  static constexpr int kLo = 2;
  /// An element that is split on chip is faint below this many of its units.
  static constexpr float kFaintUnits = 0x1p-4f * kScaledSize;

  template <int Count, class Fragment>
  static __device__ __forceinline__ void
  startStep(float (&sums)[Count], const Fragment &left, Descriptor right,
            int step, bool accumulates) {
    wgmma<L::Input::kIsTransposed, L::Weight::kIsTransposed>(
        Element{}, sums, left, right + step * Right::kStep, accumulates);
  }

  /// A thread has two of the warpgroup's rows: this one, and the one 8 below.
  static __device__ __forceinline__ int getRow() {
    return threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
  }

  /// Starts to load the `RunScale`s at a place of the thread's two rows.
  __device__ __forceinline__ void loadRuns(const ProductTask &task, int place,
                                           float (&runs)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Index row = least<Index>(task.firstRow + index * 64 + getRow() + half * 8,
                               input.rows - 1);
      runs[half] = ExactRow<L, typename L::Input>(input, task.matrix, row)
                       .getRun(place)
                       .bits;
    }
  }

  /// Gives their scales, and counts their faint elements if they end here.
  static __device__ __forceinline__ void
  openRuns(float (&runs)[2], bool ends, Doubt<L> &doubt, float (&units)[2]) {
    // Nothing may wait for the loads before the products have started.
    pin(runs);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      RunScale run{runs[half]};
      units[half] = run.getScale();
      if (ends)
        doubt.addRun(half, units[half], run.getFaint());
    }
  }

  __device__ __forceinline__ const unsigned char *getInput(int stage) const {
    return storage.stages[stage].input + index * 64 * L::kLineBytes;
  }

  __device__ __forceinline__ Descriptor describeWeight(int stage) const {
    return Right::describe(storage.stages[stage].weight);
  }

  __device__ __forceinline__ int acquire() {
    int stage = cursor.stage;
    wait(storage.loaded[stage], cursor.parity);
    cursor.advance();
    return stage;
  }

  __device__ __forceinline__ void release(int stage) {
    unsigned lane = threadIdx.x % 32;
    if constexpr (L::kClusterSize == 1) {
      if (lane == 0)
        arrive(storage.consumed[stage]);
    } else if (lane < L::kClusterSize) {
      arriveInCluster(storage.consumed[stage], lane);
    }
  }

  // Two consumers take turns at the tensor cores, so that one multiplies while
  // the other adds up.
  static constexpr bool kTakesTurns = L::kTerms == 2 && L::kConsumers == 2;

  __device__ __forceinline__ void awaitTurn() const {
    if constexpr (kTakesTurns)
      syncNamed(1 + index, 256);
  }

  __device__ __forceinline__ void passTurn() const {
    if constexpr (kTakesTurns)
      arriveNamed(2 - index, 256);
  }

  template <int Count>
  __device__ __forceinline__ void multiplyOneTerm(const ProductTask &task,
                                                  float (&sums)[Count]) {
    int previous = 0;
#pragma unroll 1
    for (int line = task.firstLine; line < task.endLine; ++line) {
      int stage = acquire();
      Descriptor left = Left::describe(getInput(stage)),
                 right = describeWeight(stage);
      beginProducts();
#pragma unroll
      for (int step = 0; step < 4; ++step)
        startStep(sums, left + step * Left::kStep, right, step,
                  step > 0 || line > task.firstLine);
      commitProducts();
      waitForProducts<1>();
      if (line > task.firstLine)
        release(previous);
      previous = stage;
    }
    waitForProducts<0>();
    pin(sums);
    if (!L::kIsInnerOpen || task.firstLine < task.endLine)
      release(previous);
  }

  template <bool IsCentred>
  __device__ __forceinline__ void
  multiplyTwoTerms(const ProductTask &task, Doubt<L> &doubt, Sums &sums) {
#pragma unroll 1
    for (int line = task.firstLine; line < task.endLine; line += 2) {
      bool isLast = line + 2 == task.endLine;
      // Ahead of its turn a consumer has time to spare, but not between tiles.
      if (line == greatest(task.firstLine, task.endLine - 4))
        doubt.loadCounts(weight, task);
      if (Doubt<L>::kIsSurveyed && isLast)
        doubt.survey(sums);
      if constexpr (L::kSplitsInput)
        splitAndAddLines<IsCentred>(line, isLast, doubt, sums);
      else
        addLines(task, line, isLast, doubt, sums);
    }
  }

  /// Starts lo·hi + hi·lo + hi·hi over one line. The small terms go first,
  /// where the accumulator's truncation costs least.
  template <class Fragment>
  __device__ __forceinline__ void
  startLine(Sums &block, const Fragment (&hi)[2], const Fragment (&lo)[2],
            int stage, bool accumulates) {
    Descriptor right = describeWeight(stage);
    beginProducts();
#pragma unroll
    for (int step = 0; step < 2; ++step) {
      startStep(block, lo[step], right, step, accumulates || step > 0);
      startStep(block, hi[step], right, step + kLo, true);
    }
#pragma unroll
    for (int step = 0; step < 2; ++step)
      startStep(block, hi[step], right, step, true);
    commitProducts();
  }

  __device__ __forceinline__ void startLine(Sums &block, int stage,
                                            bool accumulates) {
    Descriptor left = Left::describe(getInput(stage));
    Descriptor hi[] = {left, left + Left::kStep},
               lo[] = {left + kLo * Left::kStep,
                       left + (kLo + 1) * Left::kStep};
    startLine(block, hi, lo, stage, accumulates);
  }

  /// Adds the block to the sums, each of the thread's two rows times its unit.
  __device__ __forceinline__ void
  finishLines(Sums &block, int first, int second, const float (&units)[2],
              bool isLast, Doubt<L> &doubt, Sums &sums) {
    if (isLast)
      doubt.setBounds();
    waitForProducts<1>();
    release(first);
    waitForProducts<0>();
    pin(block);
    release(second);
#pragma unroll
    for (int i = 0; i < L::kSums; ++i)
      sums[i] += block[i] * units[i / 2 % 2];
  }

  /// Adds 64 terms. The tensor cores truncate as they accumulate, so each such
  /// block starts from zero and joins the sums in rounded arithmetic.
  __device__ __forceinline__ void addLines(const ProductTask &task, int line,
                                           bool isLast, Doubt<L> &doubt,
                                           Sums &sums) {
    float runs[2], units[2];
    loadRuns(task, line * 32, runs);
    Sums block;
    int first = acquire();
    awaitTurn();
    startLine(block, first, false);
    int second = acquire();
    startLine(block, second, true);
    passTurn();
    openRuns(runs, L::Input::kScalesBlocks || isLast, doubt, units);
    finishLines(block, first, second, units, isLast, doubt, sums);
  }

  /// Like `addLines` for an input in f32, which is scaled and split in
  /// registers. Each block of each row has its own scale.
  template <bool IsCentred>
  __device__ __forceinline__ void
  splitAndAddLines(int line, bool isLast, Doubt<L> &doubt, Sums &sums) {
    // Of every 8 columns, a thread has two adjacent ones.
    int row = getRow(), column = threadIdx.x % 4 * 2;
    Vector<float, 2> pairs[8][2];
#pragma unroll
    for (int eighth = 0; eighth < 8; ++eighth)
      pairs[eighth][0] = pairs[eighth][1] =
          load<float, 2>(input.scales + line * 32 + eighth * 8 + column);

    int stages[2];
    int top[2] = {};
    unsigned bottom[2] = {~0u, ~0u};
#pragma unroll
    for (int eighth = 0; eighth < 8; ++eighth) {
      if (eighth % 4 == 0)
        stages[eighth / 4] = acquire();
      int byte = (eighth % 4 * 8 + column) * 4 ^ row % 8 * 16;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned char *from = getInput(stages[eighth / 4]) +
                                    (row + half * 8) * L::kLineBytes + byte;
        auto given = load<float, 2>(reinterpret_cast<const float *>(from));
#pragma unroll
        for (int lane = 0; lane < 2; ++lane) {
          if constexpr (IsCentred)
            given.lanes[lane] -= centre;
          float &value = pairs[eighth][half].lanes[lane];
          // Only 0 turns negative, and so is neither the top nor the bottom.
          unsigned size = __float_as_uint(
              fmaf(value, fabsf(given.lanes[lane]), -0x1p-149f));
          top[half] = greatest<int>(top[half], size);
          bottom[half] = least(bottom[half], size);
          value *= given.lanes[lane];
        }
      }
    }

    unsigned hi[2][2][4], lo[2][2][4];
    float units[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = greatest(top[half], __shfl_xor_sync(~0u, top[half], 1));
      top[half] = greatest(top[half], __shfl_xor_sync(~0u, top[half], 2));
      // The scale takes the largest value to 2^14, unless its unit would be
      // subnormal.
      unsigned exponent = greatest(top[half], 127 - 98 << 23) & 0x7f800000;
      float scale = __uint_as_float((254u + 14 << 23) - exponent);
      units[half] = top[half] > 0 ? __uint_as_float(exponent) /
                                        (kScaledSize * kScaledSize)
                                  : 0;
#pragma unroll
      for (int eighth = 0; eighth < 8; ++eighth) {
        float left = pairs[eighth][half].lanes[0] * scale,
              right = pairs[eighth][half].lanes[1] * scale;
        unsigned rounded = roundPair(Half{}, left, right);
        int place = eighth % 2 * 2 + half;
        hi[eighth / 4][eighth / 2 % 2][place] = rounded;
        lo[eighth / 4][eighth / 2 % 2][place] = roundRest(rounded, left, right);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pin(hi[i / 2][i % 2]);
      pin(lo[i / 2][i % 2]);
    }

    Sums block;
    awaitTurn();
    startLine(block, hi[0], lo[0], stages[0], false);
    startLine(block, hi[1], lo[1], stages[1], true);
    passTurn();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // One faint element stands for all that this lane holds.
      bool hasFaint = bottom[half] < __float_as_uint(units[half] * kFaintUnits);
      doubt.addRun(half, units[half], hasFaint ? 16 : 0);
    }
    finishLines(block, stages[0], stages[1], units, isLast, doubt, sums);
  }

  typename L::Storage &storage;
  int index;
  const Operand &input, &weight;
  float centre = 0;
  RingCursor<L::kStages> cursor;
};

} // namespace fuser
