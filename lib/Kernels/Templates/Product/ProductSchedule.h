//===- ProductSchedule.h - Tiles for the tensor-core product ----*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTSCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTSCHEDULE_H

#include "fuser/Dialect/Window.h"
#include "fuser/Support/Target.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace fuser {

struct ProductProblem {
  /// The columns of each slice, and how many parts each combines.
  llvm::SmallVector<int64_t> sliceColumns;
  int parts = 1;
  /// With 2, each part is a product of its own.
  int products = 1;
  /// The matrices of the result, or if that is open their expected number.
  int64_t batch = 1;
  bool isBatchOpen = false;
  bool isInputTransposed = false, isWeightTransposed = false;
  /// The inner size, in 128-byte lines of an operand. Those of two products add
  /// up.
  int64_t lines = 0;
  int terms = 1;
  /// How many of the input's rows have each of its elements, on average.
  double reuse = 1;
  /// Whether the input is f32, to be split on chip.
  bool splitsInput = false;
  /// How far apart the columns are that the epilogue swaps, or 0.
  int64_t swap = 0;
  /// The run of columns or of rows that the epilogue reduces, or 0.
  int64_t run = 0, rowRun = 0;
  /// If it stores a result transposed: the rows that fill a sector of that.
  int transposedRows = 0;
  /// The epilogue's vector width and, for each element, its instructions and
  /// the bytes that it reads and writes.
  int width = 1;
  int instructions = 0;
  double epilogueBytes = 0;
  /// The counters that split tiles may use.
  int64_t counters = 0;
};

/// How many windows along these axes have each element.
double countReuse(llvm::ArrayRef<WindowAxis> axes);

/// The numbers of product/kernel.cuh.
struct ProductSchedule {
  int tileRows = 0, tileColumns = 0;
  int stages = 0;
  /// Blocks down and across that share their loads.
  int clusterRows = 1, clusterColumns = 1;
  /// Clusters down that run before the next ones across.
  int bandRows = 1;
  /// The shares into which the inner size is cut.
  int splits = 1;
  /// Warpgroups that run the epilogue while the next tile is multiplied.
  int finishers = 0;
  /// Of each warp's 16 rows, those whose epilogue it does not leave to them.
  int ownRows = 0;
  /// The rows of the input that TMA loads: fewer than the tile's if there are
  /// no more.
  int loadedRows = 0;
  /// Rows of each warp that pass through shared memory at once.
  int stagedRows = 0;
  /// The epilogue's row tile.
  int run = 0, lanes = 0, slots = 0;

  int getThreads() const { return 128 * (1 + tileRows / 64 + finishers); }
  int getClusterSize() const { return clusterRows * clusterColumns; }
  /// The rows of the weight in a stage.
  int countStageColumns(const ProductProblem &problem) const {
    return tileColumns / problem.products;
  }
  /// Those that TMA loads at a time.
  int countBoxColumns(const ProductProblem &problem) const {
    return countStageColumns(problem) /
           std::max(problem.parts / problem.products, clusterRows);
  }
  int getSharedBytes(const ProductProblem &problem) const;
  int64_t countClustersAcross(const ProductProblem &problem) const;
  /// The clusters' worth of tiles, before they are split.
  int64_t countClusters(const ProductProblem &problem, int64_t rows) const;

  template <typename Visit>
  void visit(Visit each) {
    each("tile_rows", tileRows);
    each("tile_columns", tileColumns);
    each("stages", stages);
    each("cluster_rows", clusterRows);
    each("cluster_columns", clusterColumns);
    each("band_rows", bandRows);
    each("splits", splits);
    each("finishers", finishers);
    each("own_rows", ownRows);
    each("loaded_rows", loadedRows);
    each("staged_rows", stagedRows);
    each("run", run);
    each("lanes", lanes);
    each("slots", slots);
  }

  friend bool operator==(const ProductSchedule &,
                         const ProductSchedule &) = default;
};

/// The schedule that the cost model expects to be fastest at `rows`, among
/// those that are right up to `maxRows` and allowed.
std::optional<ProductSchedule>
scheduleProduct(const ProductProblem &problem, int64_t rows, int64_t maxRows,
                const Target &target,
                llvm::function_ref<bool(const ProductSchedule &)> isAllowed);

/// The cycles of the best schedule at `rows`, or infinity if there is none.
double estimateCycles(const ProductProblem &problem, int64_t rows,
                      const Target &target);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTSCHEDULE_H
