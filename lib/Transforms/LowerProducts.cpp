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
/// Scaled rows have their largest value in [2^14, 2^15), just within f16.
constexpr double kScaledSize = 0x1p14;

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
    else
      lowerToScaledProduct(target.precision == Precision::Fp32 ? 2 : 1);
    op.erase();
  }

private:
  /// Maps the columns from `start` of the tensor cores' result to the
  /// product's.
  using Unscale = function_ref<Value(Value slice, int64_t start)>;

  void lowerToSums();
  void lowerToPlainProduct();
  void lowerToNarrowProduct();
  void lowerToScaledProduct(int64_t terms);
  void multiplyPacked(Value packedInput, Value packedWeight, Value scales,
                      int64_t terms, Unscale unscale);

  /// Returns the packed rows, and for each the factor that undoes its scaling.
  std::pair<Value, Value> scaleAndPack(Value matrix, int64_t terms);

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

  /// The largest power of two up to the largest finite value along `dim`, or 0.
  Value measure(Value matrix, int64_t dim) {
    return scale<BinadeOp>(markAsScaling(
        reduce(ReductionKind::Max, scale<MagnitudeOp>(matrix), dim)));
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
  Extent rows;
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
  multiplyPacked(packUnlessAligned(input, 8), packedWeight, nullptr, 1,
                 [](Value slice, int64_t) { return slice; });
}

std::pair<Value, Value> ProductLowering::scaleAndPack(Value matrix,
                                                      int64_t terms) {
  // The floor keeps both the unit and its inverse normal floats.
  Value size = scale<MaximumOp>(measure(matrix, typeOf(matrix).getRank() - 1),
                                number(0x1p-112));
  Value unit = scale<MulOp>(size, number(1 / kScaledSize));
  Value scaled = scale<MulOp>(matrix, scale<DivOp>(number(1), unit));
  return {
      PackOp::create(builder, op.getLoc(), scaled, terms, builder.getF16Type()),
      unit};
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
  Value size = measure(weight, 0);
  Value divisor = scale<MaximumOp>(size, number(0x1p-126));
  // The divisor, but 0 for a column of zeros.
  Value balance = reshape(
      scale<MinimumOp>(divisor, scale<MulOp>(size, number(0x1p100))), inner);
  auto [packedWeight, weightUnit] = scaleAndPack(
      scale<MulOp>(weight, scale<DivOp>(number(1), divisor)), terms);

  Value scales, inputUnit, packedInput;
  if (terms == 2 && inner % PackedProductOp::kBlockTerms == 0 &&
      comesFromEpilogue(input)) {
    // An epilogue never sees a whole row, but it can scale each block of one.
    Shape shape(shapeOf(input));
    shape.back() /= PackedProductOp::kBlockTerms;
    shape.push_back(PackedProductOp::kBlockTerms);
    auto [blocks, units] =
        scaleAndPack(reshape(scale<MulOp>(input, balance), shape), terms);
    shape.pop_back();
    shape.back() = terms * inner;
    packedInput = reshape(blocks, shape);
    scales = scale<MulOp>(units, number(1 / kScaledSize));
  } else if (terms == 2 && inner % 4 == 0 &&
             columns <= kMaxColumnsToSplitOnChip) {
    packedInput = castTo(builder, input, computeType);
    scales = padToBlocks(balance);
  } else {
    std::tie(packedInput, inputUnit) =
        scaleAndPack(scale<MulOp>(input, balance), terms);
  }

  if (scales)
    weightUnit = scale<MulOp>(weightUnit, number(kScaledSize));
  Value units = reshape(weightUnit, columns);
  multiplyPacked(packedInput, packedWeight, scales, terms,
                 [&](Value slice, int64_t start) {
                   // The weight's unit is at most 1, so this order cannot
                   // overflow early.
                   slice =
                       scale<MulOp>(slice, takeColumns(units, start, slice));
                   return inputUnit ? scale<MulOp>(slice, inputUnit) : slice;
                 });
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
                                     Value scales, int64_t terms,
                                     Unscale unscale) {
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
                              packedWeight, scales, terms, starts);
  for (auto [result, slice, start] :
       llvm::zip(results, product.getSlices(), starts))
    finish(result, unscale(slice, start), start);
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
