//===- LowerProducts.cpp - Picks the hardware for each product ------------===//

#include "DeferNorms.h"
#include "OperandPacker.h"
#include "ProductChoice.h"
#include "ProductSlices.h"
#include "Rotation.h"
#include "Templates/Plain/Contraction.h"
#include "TrialEpilogue.h"
#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/PrecisionMarks.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Passes.h"
#include "fuser/Transforms/ProductGuards.h"

namespace fuser {
#define GEN_PASS_DEF_LOWERPRODUCTSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// With no more rows than this, a product is as cheap as a sum.
constexpr int64_t kFewRows = 4;
/// Splitting the input on chip saves two trips through memory, but every tile
/// across repeats it.
constexpr int64_t kTileColumns = 128,
                  kMaxColumnsToSplitOnChip = 4 * kTileColumns;
/// TMA needs rows that start on 16 bytes.
constexpr int64_t kRowAlignment = 8;
/// Fewer rows for each matrix would leave most of a tile empty.
constexpr int64_t kMinGatedRows = 96;
/// A norm ends within so many ops of its reduction.
constexpr size_t kMaxSearchedOps = 16;

/// Whether `matrix` is a view whose columns are adjacent in memory.
static bool isTransposedView(Value matrix) {
  auto permute = matrix.getDefiningOp<PermuteOp>();
  return permute && permute.getDims().size() >= 2 &&
         permute.getDims().drop_back().back() + 1 ==
             std::ssize(permute.getDims());
}

namespace {

/// Which operands of a product are parameters.
struct Fixed {
  bool input, weight;
};

/// Lowers a `linear` or a `matmul`.
class ProductLowering {
public:
  ProductLowering(Operation *op, ExtentAnalysis &extents, const Target &target);

  LogicalResult run(Fixed fixed);

private:
  void lowerToSums();
  void lowerToTerms();
  void lowerToPlainProduct();
  void lowerWithPreparedWeight();
  bool lowerWithGatedWeights();
  void lowerWithTwoInputs();
  void multiplyPacked(const PackedOperand &packedInput,
                      const OperandPacker::Packed &packedWeight,
                      ArrayRef<NarrowOp> slices);

  /// The marks are null if the product has no check for NaN.
  Value takeMarks() { return takeNanMarks(result.getDefiningOp()); }
  Value meet(Value factor, Value marks) {
    return marks ? meetNanMarks(builder, factor, marks) : factor;
  }

  bool gainsFromTensorCores();
  bool takesTf32Instructions();
  bool splitsOnChip();
  PackedOperand readInPlace(ArrayRef<NarrowOp> slices);
  bool hasEpilogue(bool isInputTransposed, bool isWeightTransposed);
  std::optional<PackedOperand> packInEpilogue(Value balance = {});

  /// Multiplies `product` by `sizes`, if there are any, and adds the bias, both
  /// from column `start`. It then replaces `replaced`. If its columns are
  /// `swapped`, so are the halves of the last dimension of that.
  void finish(Value replaced, Value product, int64_t start = 0,
              Value sizes = {}, bool swapped = false) {
    int64_t width = shapeOf(product).back(), depth = shapeOf(replaced).back();
    auto take = [&](Value vector) {
      vector =
          builder.narrow(vector, typeOf(vector).getRank() - 1, start, width);
      return swapped
                 ? swapHalves(builder,
                              builder.reshape(vector, {width / depth, depth}))
                 : vector;
    };
    Extents flat = swapped ? extents.getShape(product) : Extents();
    if (deferredNorm)
      product = apply<MulOp>(product, deferredNorm.getOther());
    if (swapped)
      product = extents.reshape(builder, builder.getLoc(), product, flat,
                                extents.getShape(replaced));
    if (sizes && bias)
      product = apply<FmaOp>(product, take(sizes), take(bias));
    else if (sizes)
      product = packer.apply<MulOp>(product, take(sizes));
    else if (bias)
      product = apply<AddOp>(product, take(bias));
    // A cast would round even where the next op is in the same kernel.
    if (isa<ElementwiseOpInterface, PackedProductOp>(product.getDefiningOp()))
      product.setType(replaced.getType());
    replaced.replaceAllUsesWith(
        castTo(builder, product, elementTypeOf(replaced)));
  }

  /// Adds a size of 1 ahead of the last `fromEnd` dimensions.
  Value unsqueeze(Value value, int64_t fromEnd) {
    return builder.unsqueeze(value, shapeOf(value).size() - fromEnd);
  }

  Value transpose(Value matrix) {
    int64_t rank = typeOf(matrix).getRank();
    return builder.transpose(matrix, rank - 2, rank - 1);
  }

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    return builder.elementwise(Op::getOperationName(), {operands...},
                               computeType);
  }

  ExtentAnalysis &extents;
  const Target &target;
  NewOps built;
  TensorBuilder builder;
  Value input, weight, bias, result;
  /// Its factors are left to the epilogue. It may be null.
  MulOp deferredNorm;
  /// A `matmul` has its weight as `[..., inner, columns]`.
  bool isMatmul;
  int64_t inner, columns;
  bool isWide, isNarrow;
  Type computeType;
  int64_t terms;
  OperandPacker packer;
};

} // namespace

ProductLowering::ProductLowering(Operation *op, ExtentAnalysis &extents,
                                 const Target &target)
    : extents(extents), target(target), built(op), builder(op),
      input(op->getOperand(0)), weight(op->getOperand(1)),
      bias(op->getNumOperands() > 2 ? op->getOperand(2) : nullptr),
      result(op->getResult(0)), isMatmul(isa<MatmulOp>(op)),
      inner(shapeOf(input).back()), columns(shapeOf(result).back()),
      isWide(llvm::any_of(
          ValueRange{input, weight, result},
          [](Value value) { return elementTypeOf(value).isF64(); })),
      isNarrow(typeOf(weight).getElementTypeBitWidth() == 16),
      computeType(isWide ? builder.getF64Type() : builder.getF32Type()),
      terms(!isNarrow && target.precision == Precision::Fp32 ? 2 : 1),
      packer(builder, terms) {}

LogicalResult ProductLowering::run(Fixed fixed) {
  // `prepare` runs no tensor-core product.
  bool suitsTensorCores = target.isHopper() && !isWide && inner != 0 &&
                          columns > 0 && !(fixed.input && fixed.weight) &&
                          (isNarrow || target.precision != Precision::Ieee);
  bool isPrepared = suitsTensorCores && !isMatmul && fixed.weight &&
                    ShapedType::isStatic(inner);
  // Under tf32 the tensor cores read half the bytes, even for one row.
  int64_t fewRows = !isPrepared ? kFewRows : isNarrow || terms == 2 ? 1 : 0;
  Size rows = multiply(ArrayRef(extents.getShape(input)).drop_back());
  bool isThin = isMatmul ? llvm::is_contained(shapeOf(result).take_back(2), 1)
                         : ShapedType::isStatic(columns) &&
                               (columns <= target.rates.fewColumns ||
                                (rows.isStatic() && rows.constant <= fewRows));
  if (isThin)
    lowerToSums();
  else if (isPrepared && !isNarrow && inner <= PackOp::kFewTerms)
    lowerToTerms();
  else if (isPrepared)
    lowerWithPreparedWeight();
  else if (suitsTensorCores && gainsFromTensorCores())
    lowerWithTwoInputs();
  else if (isMatmul)
    return success();
  else
    lowerToPlainProduct();
  LogicalResult analysed = built.addTo(extents);
  result.getDefiningOp()->erase();
  // Even a dead user would keep the norm's sums out of the epilogue ahead.
  if (deferredNorm)
    deferredNorm.erase();
  return analysed;
}

//===----------------------------------------------------------------------===//
// Off the tensor cores
//===----------------------------------------------------------------------===//

void ProductLowering::lowerToSums() {
  Value products =
      isMatmul ? apply<MulOp>(unsqueeze(input, 0), unsqueeze(weight, 2))
               : apply<MulOp>(meet(unsqueeze(input, 1), takeMarks()), weight);
  Value sums = builder.reduce(ReductionKind::Sum, products,
                              typeOf(products).getRank() - 1 - isMatmul);
  finish(result, builder.reshape(sums, shapeOf(result)));
}

void ProductLowering::lowerToTerms() {
  int64_t last = typeOf(input).getRank() - 1;
  auto take = [&](Value matrix, int64_t dim, int64_t index) {
    return builder.narrow(matrix, dim, index, 1);
  };
  // The copy keeps each term's weights adjacent.
  auto copyTransposed = [&](Value matrix) {
    return matrix ? apply<CastOp>(transpose(matrix)) : nullptr;
  };
  Value weights = copyTransposed(weight), marks = copyTransposed(takeMarks());
  Value sum;
  for (int64_t index : llvm::seq(inner)) {
    auto takeRow = [&](Value matrix) {
      return builder.reshape(take(matrix, 0, index), columns);
    };
    Value factor = meet(take(input, last, index), takeRow(marks));
    Value term = apply<MulOp>(factor, takeRow(weights));
    sum = sum ? apply<AddOp>(sum, term) : term;
  }
  finish(result, sum);
}

void ProductLowering::lowerToPlainProduct() {
  Value operand =
      isWide ? input : castTo(builder, input, elementTypeOf(weight));
  bool isOneStep =
      !isWide && (bias ? libraryTakesBias(weight, bias, elementTypeOf(result))
                       : elementTypeOf(weight) == elementTypeOf(result));
  if (isOneStep)
    return result.replaceAllUsesWith(
        LinearOp::create(builder, result.getType(), operand, weight, bias));
  // The sums keep their digits until the bias has joined them.
  finish(result, LinearOp::create(builder, typeOf(result).clone(computeType),
                                  operand, weight, Value()));
}

//===----------------------------------------------------------------------===//
// On the tensor cores
//===----------------------------------------------------------------------===//

/// An epilogue never sees a whole row, but it can scale each block of one.
/// Returns the input so, times `balance` if there is one, if the kernel that
/// makes it would do that too.
std::optional<PackedOperand> ProductLowering::packInEpilogue(Value balance) {
  if (terms != 2 || ShapedType::isDynamic(inner) ||
      inner % PackedProductOp::kBlockTerms != 0)
    return std::nullopt;
  NewOps packing(result.getDefiningOp());
  PackedOperand packed =
      packer
          .scale(balance ? packer.apply<MulOp>(input, balance) : input, false,
                 true)
          .operand;
  if (succeeded(built.addTo(extents)) &&
      TrialEpilogue::find(packed.values, extents))
    return packed;
  packing.erase();
  return std::nullopt;
}

/// Whether fuser's kernel would take over work that follows the product.
bool ProductLowering::hasEpilogue(bool isInputTransposed,
                                  bool isWeightTransposed) {
  PackedProductOp standIn = createPackedProduct(
      builder, builder.getLoc(), result.getType(),
      {.values = input, .isTransposed = isInputTransposed},
      {.values = weight, .isTransposed = isWeightTransposed}, terms, 0);
  Value sums = standIn.getResult(0);
  // The product has passed the same check.
  (void)extents.declare(sums, extents.getShape(result));
  result.replaceAllUsesWith(sums);
  bool savesWork = TrialEpilogue(standIn, extents).savesWork();
  sums.replaceAllUsesWith(result);
  standIn.erase();
  return savesWork;
}

/// Whether `value` comes from a reduction of its rows through elementwise ops.
static bool followsRowReduction(Value value) {
  llvm::SmallSetVector<Operation *, 16> reached;
  auto reach = [&](Value operand) {
    // A scalar, such as a centre, says nothing of the rows.
    if (Operation *op = skipReshapes(operand).getDefiningOp();
        op && !shapeOf(operand).empty())
      reached.insert(op);
  };
  reach(value);
  for (size_t next = 0; next < std::min(reached.size(), kMaxSearchedOps);
       ++next) {
    Operation *op = reached[next];
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return reducesLastDim(reduce);
    if (isa<ElementwiseOpInterface>(op))
      llvm::for_each(op->getOperands(), reach);
  }
  return false;
}

bool ProductLowering::takesTf32Instructions() {
  Size rows = multiply(ArrayRef(extents.getShape(input)).drop_back());
  return terms == 1 && inner % (kRowAlignment / 2) == 0 &&
         Tf32Choice{extents.estimate(rows), columns, inner,
                    followsRowReduction(input)}
             .beatsScaling(target);
}

bool ProductLowering::splitsOnChip() {
  // A norm can write the split operand in place of its result.
  bool isSplitFree = followsRowReduction(input) && input.hasOneUse();
  return terms == 2 && inner % 4 == 0 &&
         columns <= (isSplitFree ? kTileColumns : kMaxColumnsToSplitOnChip);
}

/// A weight that is read as the model has it needs no second copy. So is one
/// that is a transposed view, or the joined weights of the slices.
PackedOperand ProductLowering::readInPlace(ArrayRef<NarrowOp> slices) {
  bool isTf32 = elementTypeOf(weight).isF32();
  if (isTransposedView(weight) && !isTf32 && slices.empty() &&
      columns % kRowAlignment == 0)
    return {.values = transpose(weight), .isTransposed = true};
  // TMA is fastest with whole lines.
  if (!isTf32 && inner % PackOp::kLineElements != 0)
    return packer.keepPlain(weight, false, elementTypeOf(weight),
                            PackOp::kLineElements);
  auto concat = weight.getDefiningOp<ConcatOp>();
  if (!concat || concat.getDim() != 0 || slices.empty() ||
      !llvm::all_of(concat.getInputs(), [&](Value matrix) {
        return isParamArgument(skipReshapes(matrix)) &&
               shapeOf(matrix).back() == inner &&
               elementTypeOf(matrix) == elementTypeOf(weight);
      }))
    return {weight};
  PackedOperand stack{.values = concat.getInputs().front(),
                      .stacked = concat.getInputs().drop_front()};
  bool spansTwo = llvm::any_of(slices, [&](NarrowOp slice) {
    auto start = static_cast<int64_t>(slice.getStart());
    return stack.findRow(start).matrix !=
           stack.findRow(start + shapeOf(slice).back() - 1).matrix;
  });
  return spansTwo ? PackedOperand{weight} : stack;
}

/// linear(x * g, W) -> x[n] (W * g[n])^T, where each of some images has one
/// gate for all its pixels, as in squeeze-and-excite. That saves a trip of `x`
/// through memory, and rounds the weights in place of it.
bool ProductLowering::lowerWithGatedWeights() {
  auto gating = input.getDefiningOp<MulOp>();
  Type type = elementTypeOf(weight);
  ArrayRef<int64_t> shape = shapeOf(input);
  // f16 lacks the range for a small gate's weights.
  if (!gating || !gating->hasOneUse() || terms != 1 || type.isF16() ||
      inner % kRowAlignment != 0 || shape.size() < 3 ||
      !ShapedType::isStaticShape(shape.drop_front()))
    return false;
  Value images = gating.getInput(), gates = gating.getOther();
  if (shapeOf(images) != shape)
    std::swap(images, gates);
  Shape gateShape(shape.size(), 1);
  gateShape.front() = shape.front();
  gateShape.back() = inner;
  int64_t pixels = multiplySizes(shape.drop_front().drop_back());
  // The kernel that makes the images would gate them, unless they are needed.
  if (images.getType() != input.getType() || elementTypeOf(images) != type ||
      shapeOf(gates) != ArrayRef(gateShape) || getComputeType(gating).isF64() ||
      (images.getDefiningOp() && images.hasOneUse()) ||
      pixels < std::max(kMinGatedRows, columns * 3 / 2))
    return false;

  Value weights = builder.elementwise(
      MulOp::getOperationName(),
      {builder.reshape(gates, {shape.front(), 1, inner}), weight}, type);
  PackedProductOp product = createPackedProduct(
      builder, builder.getLoc(),
      RankedTensorType::get({shape.front(), pixels, columns}, computeType),
      {builder.reshape(images, {shape.front(), pixels, inner})}, {weights},
      terms, 0);
  finish(result, builder.reshape(product.getResult(0), shapeOf(result)));
  return true;
}

void ProductLowering::lowerWithPreparedWeight() {
  OperandPacker::Packed packedWeight;
  PackedOperand packedInput;
  Value marks = isNarrow ? Value() : takeMarks();
  // A transposed weight is read in place only by a whole product.
  if (!isNarrow || !isTransposedView(weight))
    hoistSlices(result, extents);
  SmallVector<NarrowOp> slices = getSlices(result);
  deferredNorm = findDeferredNorm(input);
  if (deferredNorm)
    input = deferredNorm.getInput();
  if (!marks && !deferredNorm && slices.empty() && lowerWithGatedWeights())
    return;
  if (isNarrow) {
    packedWeight = {readInPlace(slices)};
    packedInput =
        packer.keepPlain(input, false, elementTypeOf(weight), kRowAlignment);
  } else if (!marks && takesTf32Instructions()) {
    packedWeight = {readInPlace(slices)};
    packedInput = {castTo(builder, input, builder.getF32Type())};
  } else {
    Value balance;
    packedWeight = packer.balanceAndNote(weight, balance);
    packedWeight.operand.guard = marks;
    // One tile across splits each element once, on chip too. If it narrows, it
    // has more time for that than the epilogue ahead of it, and then no exact
    // values need room.
    std::optional<PackedOperand> inBlocks;
    if (columns > std::min(kTileColumns, inner / 2) || !splitsOnChip())
      inBlocks = packInEpilogue(balance);
    if (inBlocks)
      packedInput = *inBlocks;
    else if (splitsOnChip())
      packedInput = packer.splitOnChip(input, balance);
    else
      packedInput =
          packer.scale(packer.apply<MulOp>(input, balance), false).operand;
  }
  multiplyPacked(packedInput, packedWeight, slices);
}

bool ProductLowering::gainsFromTensorCores() {
  bool isInputTransposed = isTransposedView(input),
       isWeightTransposed = isTransposedView(weight) != isMatmul;
  Extents batch = extents.getShape(result);
  batch.pop_back();
  Size rows = isMatmul || isInputTransposed
                  ? batch.pop_back_val()
                  : multiply(std::exchange(batch, {}));
  auto countMatrices = [&](Value value) -> Size {
    return batch.empty()
               ? 1
               : multiply(ArrayRef(extents.getShape(value)).drop_back(2));
  };
  auto isWholeOrShared = [&](Value value) {
    return countMatrices(value) == 1 || countMatrices(value) == multiply(batch);
  };
  // The lines of an open inner size take a derived size.
  int64_t usualInner = extents.estimate(extents.getShape(input).back());
  bool isOpen = ShapedType::isDynamic(inner);
  if (usualInner <= PackOp::kFewTerms ||
      (isOpen && extents.countSymbols() == kMaxSizeSymbols) ||
      llvm::is_contained(shapeOf(result), 0) || !isWholeOrShared(input) ||
      !isWholeOrShared(weight) ||
      elementTypeOf(input) != elementTypeOf(weight) ||
      (isInputTransposed &&
       (!rows.isStatic() || rows.constant % kRowAlignment != 0)) ||
      (isWeightTransposed && columns % kRowAlignment != 0))
    return false;

  auto describe = [&](Value value, bool isTransposed) {
    return ProductChoice::Operand{
        extents.estimate(extents.getElementCount(value)), isTransposed,
        !isNarrow || (!isTransposed && (isOpen || inner % kRowAlignment != 0))};
  };
  return ProductChoice{.batch = extents.estimate(multiply(batch)),
                       .rows = extents.estimate(rows),
                       .columns = columns,
                       .inner = usualInner,
                       .input = describe(input, isInputTransposed),
                       .weight = describe(weight, isWeightTransposed),
                       .isNarrow = isNarrow,
                       .hasEpilogue =
                           hasEpilogue(isInputTransposed, isWeightTransposed)}
      .beatsLibrary(target);
}

void ProductLowering::lowerWithTwoInputs() {
  std::optional<PackedOperand> packedInput = packInEpilogue();
  // Equal shares leave a matrix that is both operands one split.
  double loss = estimateProductLoss(inner) / (packedInput ? 1 : 2);
  // Each operand is read as it lies in memory.
  auto pack = [&](Value matrix, bool isFlipped) {
    bool isView = isTransposedView(matrix), isTransposed = isView != isFlipped;
    if (isView)
      matrix = transpose(matrix);
    return isNarrow
               ? OperandPacker::Packed{packer.keepPlain(matrix, isTransposed,
                                                        elementTypeOf(matrix),
                                                        kRowAlignment)}
               : packer.scale(matrix, isTransposed, false, loss);
  };
  if (!packedInput)
    packedInput = pack(input, false).operand;
  multiplyPacked(*packedInput, pack(weight, isMatmul), {});
}

void ProductLowering::multiplyPacked(const PackedOperand &packedInput,
                                     const OperandPacker::Packed &packedWeight,
                                     ArrayRef<NarrowOp> slices) {
  SmallVector<Value> replaced;
  SmallVector<int64_t> starts;
  for (NarrowOp slice : slices) {
    replaced.push_back(slice);
    starts.push_back(static_cast<int64_t>(slice.getStart()));
  }
  if (slices.empty()) {
    replaced = {result};
    starts = {0};
  }
  auto types = llvm::map_to_vector(replaced, [&](Value value) -> Type {
    return typeOf(value).clone(computeType);
  });
  SmallVector<int64_t> swaps(replaced.size());
  bool maySwap = !isMatmul && !packedInput.isTransposed &&
                 !packedWeight.operand.isTransposed;
  for (size_t index : llvm::seq(maySwap ? replaced.size() : 0)) {
    ConcatOp swapped = findSwapped(replaced[index]);
    if (swapped && llvm::is_contained({int64_t{0}, shapeOf(swapped).back() / 2},
                                      swaps.back())) {
      replaced.push_back(swapped);
      starts.push_back(int64_t{starts[index]});
      types.push_back(Type(types[index]));
      swaps.push_back(shapeOf(swapped).back() / 2);
    }
  }
  Value sizes = packedWeight.sizes;
  if (sizes) {
    Shape shape(shapeOf(weight).drop_back(2));
    if (isMatmul)
      shape.push_back(1);
    shape.push_back(columns);
    sizes = builder.reshape(sizes, shape);
  }
  PackedProductOp product =
      createPackedProduct(builder, builder.getLoc(), types, packedInput,
                          packedWeight.operand, terms, starts);
  if (swaps.back() != 0) {
    product.setSwaps(swaps);
    // Its operands have passed the same check.
    (void)built.addTo(extents);
  }
  for (auto [value, slice, start, swap] :
       llvm::zip(replaced, product.getSlices(), starts, swaps))
    finish(value, slice, start, sizes, swap != 0);
  for (auto [value, swap] : llvm::zip(replaced, swaps))
    if (swap != 0)
      value.getDefiningOp()->erase();
  for (NarrowOp slice : slices)
    slice.erase();
}

namespace {

struct LowerProductsPass
    : fuser::impl::LowerProductsPassBase<LowerProductsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(getOperation());
    if (failed(extents))
      return signalPassFailure();
    // Most products take over their check for NaN, whose own product then goes.
    if (failed(lowerEach(*extents, std::not_fn(countsForNanCheck))) ||
        failed(lowerEach(*extents, countsForNanCheck)))
      signalPassFailure();
  }

  LogicalResult lowerEach(ExtentAnalysis &extents,
                          function_ref<bool(Operation *)> isWanted) {
    ParameterAnalysis parameters(getOperation());
    // It is asked before anything changes.
    SmallVector<std::pair<Operation *, Fixed>> products;
    for (Operation &op : getOperation().getOps())
      if (isa<LinearOp, MatmulOp>(op) && isWanted(&op))
        products.push_back({&op,
                            {parameters.isParameter(op.getOperand(0)),
                             parameters.isParameter(op.getOperand(1))}});
    // Each product finds those that make its input lowered.
    for (auto [op, fixed] : products) {
      Target target{arch, multiprocessors,
                    allowsTf32(op)           ? Precision::Tf32
                    : op->hasAttr(kIeeeAttr) ? Precision::Ieee
                                             : precision,
                    avoidsLibrary};
      if (failed(ProductLowering(op, extents, target).run(fixed)))
        return failure();
    }
    return success();
  }
};

} // namespace
