//===- LowerProducts.cpp - Picks the hardware for each product ------------===//
//
// The scaling that gives f16 products fp32's accuracy is ordinary IR, so the
// later passes move its weight side to `prepare` and fuse the rest.
// docs/kernels.md says why each step is needed.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Schedule/Group.h"
#include "fuser/Transforms/KernelPipeline.h"
#include "llvm/ADT/SetVector.h"

namespace fuser {
#define GEN_PASS_DEF_LOWERPRODUCTSPASS
#include "fuser/Transforms/KernelPasses.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// With no more rows or columns than this, a product is as cheap as a sum.
constexpr int64_t kFewLines = 4;
/// Every slice takes whole tiles, so many narrow ones are better stored as one.
constexpr size_t kMaxSlices = 8;
/// Splitting the input on chip saves two trips through memory, but every tile
/// across repeats it.
constexpr int64_t kMaxColumnsToSplitOnChip = 512;
/// The error of so few terms does not hide that a split operand has 22 bits,
/// and they cost no more than storing their sum.
constexpr int64_t kFewTerms = 8;
constexpr double kScaledSize = PackOp::kScaledSize;

namespace {

class ProductLowering {
public:
  ProductLowering(LinearOp op, const ExtentAnalysis &extents)
      : op(op), builder(op), input(op.getInput()), weight(op.getWeight()),
        inner(shapeOf(weight)[1]), columns(shapeOf(weight)[0]),
        rows(multiply(ArrayRef(extents.getShape(input)).drop_back())),
        isWide(llvm::any_of(
            ValueRange{input, weight, op},
            [](Value value) { return elementTypeOf(value).isF64(); })),
        computeType(isWide ? builder.getF64Type() : builder.getF32Type()) {}

  void run(const Target &target, bool hasParameterWeight) {
    bool isNarrow = elementTypeOf(weight).getIntOrFloatBitWidth() == 16;
    bool suitsTensorCores = target.isHopper() && hasParameterWeight &&
                            !isWide && inner > 0 && columns > 0 &&
                            (isNarrow || target.precision != Precision::Ieee);
    // Under tf32 the tensor cores read half the bytes, even for one row.
    int64_t fewRows = !suitsTensorCores ? kFewLines
                      : isNarrow || target.precision == Precision::Fp32 ? 1
                                                                        : 0;
    if (ShapedType::isStatic(columns) &&
        (columns <= kFewLines || (rows.isStatic() && rows.constant <= fewRows)))
      lowerToSums();
    else if (!suitsTensorCores)
      lowerToPlainProduct();
    else if (isNarrow)
      lowerToNarrowProduct();
    else if (inner <= kFewTerms)
      lowerToTerms();
    else
      lowerToScaledProduct(target.precision == Precision::Fp32 ? 2 : 1);
    op.erase();
  }

private:
  void lowerToSums();
  void lowerToTerms();
  void lowerToPlainProduct();
  void lowerToNarrowProduct();
  void lowerToScaledProduct(int64_t terms);
  /// `units`, if any, multiply the columns of the tensor cores' result.
  void multiplyPacked(Value packedInput, Value packedWeight, ValueRange scaling,
                      int64_t terms, Value units);

  /// The size of each line of a matrix, which is a power of two.
  struct Sizes {
    /// No less than a floor, so that its inverse is finite.
    Value divisor;
    /// The same, but 0 for a line of zeros.
    Value factor;
  };
  Sizes measure(Value matrix, int64_t dim, double floor);
  Sizes measureRows(Value matrix);
  Value scaleRows(Value matrix, Sizes sizes);
  Value sumRows(Value matrix);

  /// Returns the packed input, and appends its part of the product's scaling.
  Value packInput(Value balanced, int64_t terms, bool inBlocks,
                  SmallVectorImpl<Value> &scaling);

  /// Adds the bias from column `start` to `product`, which then replaces
  /// `result`.
  void finish(Value result, Value product, int64_t start = 0) {
    if (op.getBias())
      product =
          apply<AddOp>(product, takeColumns(op.getBias(), start, product));
    // A cast would round even where the next op is in the same kernel.
    if (isa<ElementwiseOpInterface, PackedProductOp>(product.getDefiningOp()))
      product.setType(result.getType());
    result.replaceAllUsesWith(castTo(builder, product, elementTypeOf(result)));
  }

  Value takeColumns(Value vector, int64_t start, Value slice) {
    int64_t length = shapeOf(slice).back();
    return length == columns ? vector
                             : builder.createOrFold<NarrowOp>(
                                   op.getLoc(), vector, 0, start, length);
  }

  Value number(double value) {
    return ConstantOp::create(builder, op.getLoc(), value, computeType);
  }

  Value reshape(Value value, ArrayRef<int64_t> shape) {
    return builder.createOrFold<ReshapeOp>(op.getLoc(), value, shape);
  }

  Value reduce(ReductionKind kind, Value value, int64_t dim) {
    return ReduceOp::create(builder, op.getLoc(), kind, value, dim);
  }

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    Value result = createElementwise<Op>(builder, op.getLoc(), {operands...});
    result.setType(typeOf(result).clone(computeType));
    return result;
  }

  Value markAsScaling(Value value) {
    value.getDefiningOp()->setAttr(kScalingAttr, builder.getUnitAttr());
    return value;
  }

  template <typename Op, typename... Operands>
  Value scale(Operands... operands) {
    return markAsScaling(apply<Op>(operands...));
  }

  Value padToBlocks(Value vector) {
    int64_t missing =
        llvm::alignTo(inner, PackedProductOp::kBlockTerms) - inner;
    if (missing == 0)
      return vector;
    Value zeros =
        ConstantOp::create(builder, op.getLoc(), typeOf(vector).clone(missing),
                           builder.getF64FloatAttr(0));
    return markAsScaling(
        ConcatOp::create(builder, op.getLoc(), {vector, zeros}, 0));
  }

  LinearOp op;
  OpBuilder builder;
  Value input, weight;
  int64_t inner, columns;
  Size rows;
  bool isWide;
  Type computeType;
};

} // namespace

void ProductLowering::lowerToSums() {
  Shape spread(shapeOf(input));
  spread.insert(spread.end() - 1, 1);
  Value terms = apply<MulOp>(reshape(input, spread), weight);
  Value sums = reduce(ReductionKind::Sum, terms, std::ssize(spread) - 1);
  finish(op, reshape(sums, shapeOf(op)));
}

void ProductLowering::lowerToTerms() {
  int64_t last = typeOf(input).getRank() - 1;
  auto take = [&](Value matrix, int64_t dim, int64_t index) {
    return builder.createOrFold<NarrowOp>(op.getLoc(), matrix, dim, index, 1);
  };
  // The copy keeps each term's weights adjacent.
  Value transposed = apply<CastOp>(builder.createOrFold<PermuteOp>(
      op.getLoc(), weight, ArrayRef<int64_t>{1, 0}));
  Value sum;
  for (int64_t index : llvm::seq(inner)) {
    Value term = apply<MulOp>(take(input, last, index),
                              reshape(take(transposed, 0, index), columns));
    sum = sum ? apply<AddOp>(sum, term) : term;
  }
  finish(op, sum);
}

void ProductLowering::lowerToPlainProduct() {
  Value operand =
      isWide ? input : castTo(builder, input, elementTypeOf(weight));
  Value bias = op.getBias();
  bool isOneStep =
      !isWide && (bias ? libraryTakesBias(weight, bias, elementTypeOf(op))
                       : elementTypeOf(weight) == elementTypeOf(op));
  if (isOneStep)
    return op.replaceAllUsesWith(LinearOp::create(builder, op.getLoc(),
                                                  op.getType(), operand, weight,
                                                  bias)
                                     .getResult());
  // The sums keep their digits until the bias has joined them.
  finish(op,
         LinearOp::create(builder, op.getLoc(), op.getType().clone(computeType),
                          operand, weight, Value()));
}

void ProductLowering::lowerToNarrowProduct() {
  Type type = elementTypeOf(weight);
  auto packUnlessAligned = [&](Value matrix, int64_t alignment) -> Value {
    if (inner % alignment == 0)
      return castTo(builder, matrix, type);
    return PackOp::create(builder, op.getLoc(), matrix, 1, type);
  };
  // TMA needs rows that start on 16 bytes, and is fastest with whole lines.
  Value packedWeight = packUnlessAligned(weight, PackOp::kLineElements);
  multiplyPacked(packUnlessAligned(input, 8), packedWeight, {}, 1, nullptr);
}

ProductLowering::Sizes ProductLowering::measure(Value matrix, int64_t dim,
                                                double floor) {
  Value size = scale<BinadeOp>(markAsScaling(
      reduce(ReductionKind::Max, scale<MagnitudeOp>(matrix), dim)));
  Value divisor = scale<MaximumOp>(size, number(floor));
  return {divisor,
          scale<MinimumOp>(divisor, scale<MulOp>(size, number(0x1p100)))};
}

ProductLowering::Sizes ProductLowering::measureRows(Value matrix) {
  // The floor keeps the product's scales normal floats.
  return measure(matrix, typeOf(matrix).getRank() - 1,
                 0x1p-126 * kScaledSize * kScaledSize);
}

Value ProductLowering::scaleRows(Value matrix, Sizes sizes) {
  return scale<MulOp>(matrix, scale<DivOp>(number(kScaledSize), sizes.divisor));
}

Value ProductLowering::sumRows(Value matrix) {
  return markAsScaling(
      reduce(ReductionKind::Sum, matrix, typeOf(matrix).getRank() - 1));
}

Value ProductLowering::packInput(Value balanced, int64_t terms, bool inBlocks,
                                 SmallVectorImpl<Value> &scaling) {
  Shape shape(shapeOf(input));
  if (inBlocks) {
    shape.back() /= PackedProductOp::kBlockTerms;
    shape.push_back(PackedProductOp::kBlockTerms);
  }
  Value runs = reshape(balanced, shape);
  Sizes sizes = measureRows(runs);
  // Scaled, the faintest elements would be 0.
  Value faint = sumRows(scale<FaintOp>(
      runs, scale<MulOp>(sizes.divisor,
                         number(PackOp::getFaintLimit(terms) / kScaledSize))));
  Value packed = PackOp::create(builder, op.getLoc(), scaleRows(runs, sizes),
                                terms, builder.getF16Type());
  Value spill = markAsScaling(
      SpillOp::create(builder, op.getLoc(), runs.getType(), runs, faint));
  constexpr double kStep = PackedProductOp::kFaintStep,
                   kUnit = 1 / kScaledSize / kScaledSize;
  Value steps = scale<MinimumOp>(faint, number(1 / kStep - 1));
  scaling.front() = scale<MulOp>(
      sizes.factor,
      scale<AddOp>(scale<MulOp>(steps, number(kStep * kUnit)), number(kUnit)));
  scaling.push_back(reshape(spill, shapeOf(input)));
  shape.assign(shapeOf(input));
  shape.back() = llvm::alignTo(terms * inner, PackOp::kLineElements);
  return reshape(packed, shape);
}

/// Whether a few elementwise ops, and no reduction, lead from a product to
/// `value`.
static bool comesFromEpilogue(Value value) {
  constexpr size_t kMaxSearched = 64;
  bool hasProduct = false;
  llvm::SmallSetVector<Value, 8> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size() && next < kMaxSearched; ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (isa_and_present<ReduceOp>(op))
      return false;
    if (isa_and_present<ElementwiseOpInterface, ReshapeOp, NarrowOp>(op)) {
      // Vectors such as a bias say nothing of where the rows come from.
      for (Value operand : op->getOperands())
        if (typeOf(operand).getRank() > 1)
          sources.insert(operand);
    }
    hasProduct |= isa_and_present<LinearOp>(op);
  }
  return hasProduct;
}

void ProductLowering::lowerToScaledProduct(int64_t terms) {
  Sizes columnSizes = measure(weight, 0, 0x1p-126);
  Value balance = reshape(columnSizes.factor, inner);
  Value balanced =
      scale<MulOp>(weight, scale<DivOp>(number(1), columnSizes.divisor));
  Sizes rowSizes = measureRows(balanced);
  Value scaled = scaleRows(balanced, rowSizes);
  // A row that is not finite gets a count of NaN.
  Value faint = sumRows(
      scale<AddOp>(scale<FaintOp>(scaled, number(PackOp::getFaintLimit(terms))),
                   scale<MulOp>(scaled, number(0))));
  auto packed = PackWeightOp::create(builder, op.getLoc(), scaled, faint,
                                     rowSizes.factor, terms);
  SmallVector<Value> scaling = {nullptr, packed.getNotes(),
                                scale<MagnitudeOp>(faint)};
  // An epilogue never sees a whole row, but it can scale each block of one.
  bool inBlocks = terms == 2 && inner % PackedProductOp::kBlockTerms == 0 &&
                  comesFromEpilogue(input);
  Value packedInput;
  if (!inBlocks && terms == 2 && inner % 4 == 0 &&
      columns <= kMaxColumnsToSplitOnChip) {
    packedInput = castTo(builder, input, computeType);
    scaling.front() = padToBlocks(balance);
  } else {
    packedInput =
        packInput(scale<MulOp>(input, balance), terms, inBlocks, scaling);
  }
  multiplyPacked(packedInput, packed.getLines(), scaling, terms,
                 reshape(rowSizes.divisor, columns));
}

/// The users of a product, if all take columns of it and that saves storing it.
static SmallVector<NarrowOp> getSlices(LinearOp op) {
  SmallVector<NarrowOp> slices;
  int64_t spareColumns = shapeOf(op).back();
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<NarrowOp>(user);
    if (!slice || slice.getDim() + 1 != shapeOf(op).size() ||
        shapeOf(slice).back() == 0)
      return {};
    spareColumns -= shapeOf(slice).back();
    slices.push_back(slice);
  }
  if (spareColumns < 0 || slices.size() > kMaxSlices)
    return {};
  llvm::sort(slices, [](NarrowOp lhs, NarrowOp rhs) {
    return lhs.getStart() < rhs.getStart();
  });
  return slices;
}

void ProductLowering::multiplyPacked(Value packedInput, Value packedWeight,
                                     ValueRange scaling, int64_t terms,
                                     Value units) {
  SmallVector<NarrowOp> slices = getSlices(op);
  SmallVector<Value> results(slices.begin(), slices.end());
  SmallVector<int64_t> starts = llvm::map_to_vector(
      slices, [](NarrowOp slice) -> int64_t { return slice.getStart(); });
  if (slices.empty()) {
    results = {op};
    starts = {0};
  }
  auto types = llvm::map_to_vector(results, [&](Value result) -> Type {
    return typeOf(result).clone(computeType);
  });
  auto product =
      PackedProductOp::create(builder, op.getLoc(), types, packedInput,
                              packedWeight, scaling, terms, starts);
  for (auto [result, slice, start] :
       llvm::zip(results, product.getSlices(), starts))
    finish(result,
           units ? scale<MulOp>(slice, takeColumns(units, start, slice))
                 : slice,
           start);
  for (NarrowOp slice : slices)
    slice.erase();
}

/// A batch of products with one row or one column is a sum over the inner size.
static void lowerThinProduct(MatmulOp op) {
  if (!llvm::is_contained(shapeOf(op).take_back(2), 1))
    return;
  OpBuilder builder(op);
  auto widen = [&](Value matrix, int64_t fromEnd) {
    Shape shape(shapeOf(matrix));
    shape.insert(shape.end() - fromEnd, 1);
    return builder.createOrFold<ReshapeOp>(op.getLoc(), matrix, shape);
  };
  Value terms = createElementwise<MulOp>(
      builder, op.getLoc(), {widen(op.getInput(), 0), widen(op.getOther(), 2)});
  if (!elementTypeOf(terms).isF64())
    terms.setType(typeOf(terms).clone(elementTypeOf(op).isF64()
                                          ? builder.getF64Type()
                                          : builder.getF32Type()));
  Value sums = ReduceOp::create(builder, op.getLoc(), ReductionKind::Sum, terms,
                                typeOf(terms).getRank() - 2);
  Value result =
      builder.createOrFold<ReshapeOp>(op.getLoc(), sums, shapeOf(op));
  op.replaceAllUsesWith(castTo(builder, result, elementTypeOf(op)));
  op.erase();
}

namespace {

struct LowerProductsPass
    : fuser::impl::LowerProductsPassBase<LowerProductsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(getOperation());
    if (failed(extents))
      return signalPassFailure();
    ParameterAnalysis parameters(getOperation());
    // Both analyses are asked before anything changes.
    SmallVector<std::pair<LinearOp, bool>> products;
    for (LinearOp op : getOperation().getOps<LinearOp>())
      products.emplace_back(op, parameters.isParameter(op.getWeight()));
    // Going backwards, each product still has the operands that were analysed.
    for (auto [op, hasParameterWeight] : llvm::reverse(products))
      ProductLowering(op, *extents)
          .run({.arch = arch, .precision = precision}, hasParameterWeight);
    for (MatmulOp op :
         llvm::make_early_inc_range(getOperation().getOps<MatmulOp>()))
      lowerThinProduct(op);
  }
};

} // namespace
