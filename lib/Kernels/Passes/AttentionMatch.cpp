//===- AttentionMatch.cpp - Attention, however it is spelled --------------===//
//
// The match walks back from the second product, through the softmax, to the
// first. On the way it notes which matrix of each tensor serves which head.
//
//===----------------------------------------------------------------------===//

#include "AttentionMatch.h"
#include "fuser/Dialect/Neighbours.h"
#include "fuser/KernelDialect/AttentionOps.h"

#include <cmath>

using namespace mlir;
using namespace fuser;

/// The most ops between a product and the softmax, and in a score function.
constexpr size_t kMaxSteps = 48;
/// An op on a mask that costs no more is repeated for each head, and not
/// stored.
constexpr int kMaxRepeatedCost = 4, kMaxRepeatedDepth = 5;

constexpr Refusal kRearranges{
    "its scores or weights are rearranged between the products"};

std::pair<Extents, Extents>
fuser::splitMatrices(Value value, const ExtentAnalysis &extents) {
  Extents shape = extents.getShape(value);
  while (shape.size() < 2)
    shape.insert(shape.begin(), 1);
  return {Extents(ArrayRef(shape).drop_back(2)),
          Extents(ArrayRef(shape).take_back(2))};
}

bool fuser::keepsMatrices(Operation *op, const ExtentAnalysis &extents) {
  return isReshaping(op) && splitMatrices(op->getOperand(0), extents).second ==
                                splitMatrices(op->getResult(0), extents).second;
}

static bool transposesMatrices(Operation *op) {
  auto permute = dyn_cast<PermuteOp>(op);
  if (!permute || permute.getDims().size() < 2)
    return false;
  Dims dims(permute.getDims());
  std::swap(dims.end()[-2], dims.back());
  return llvm::is_sorted(dims);
}

/// Whether `op` casts floats to others. A cast to the same type is there to
/// round.
static bool onlyConverts(Operation *op) {
  auto cast = dyn_cast<CastOp>(op);
  return cast && cast.getType() != cast.getInput().getType() &&
         holdsFloats(cast) && holdsFloats(cast.getInput());
}

std::optional<double> fuser::getPositiveFactor(Operation *op) {
  std::optional<double> number =
      isa<MulOp, DivOp>(op) ? getNumber(op->getOperand(1)) : std::nullopt;
  if (!(number > 0x1p-100 && number < 0x1p100))
    return std::nullopt;
  return isa<DivOp>(op) ? 1 / *number : *number;
}

void AttentionMatch::scaleProducts(double factor) const {
  Value product = function->getArgument(0);
  auto builder = OpBuilder(product.getContext());
  builder.setInsertionPointToStart(function.get());
  auto scaled =
      MulOp::create(builder, product.getLoc(), product.getType(), product,
                    ConstantOp::create(builder, product.getLoc(), factor,
                                       elementTypeOf(product)));
  product.replaceAllUsesExcept(scaled, scaled);
}

/// Whether `value` counts up from a number that is not negative.
static bool isPosition(Value value) {
  value = skipViews(value);
  auto sum = value.getDefiningOp<AddOp>();
  if (!sum)
    return value.getDefiningOp<ArangeOp>();
  std::optional<double> start = getNumber(sum.getOther());
  return elementTypeOf(sum).isInteger(64) && start >= 0 && start < 0x1p53 &&
         skipViews(sum.getInput()).getDefiningOp<ArangeOp>();
}

/// The op that gives 0 for each empty row of `softmax`, or null.
static IfEqualOp findZeroing(SoftmaxOp softmax) {
  for (Operation *user : softmax->getUsers()) {
    auto choice = dyn_cast<IfEqualOp>(user);
    auto top = choice ? choice.getInput().getDefiningOp<ReduceOp>() : nullptr;
    if (top && top.getKind() == ReductionKind::Max && top->hasOneUse() &&
        top.getInput() == softmax.getInput() &&
        top.getDims() == softmax.getDims() &&
        getNumber(choice.getOther()) == -HUGE_VAL &&
        getNumber(choice.getChosen()) == 0)
      return choice;
  }
  return nullptr;
}

namespace {

class Matcher {
public:
  Matcher(SoftmaxOp softmax, const ExtentAnalysis &extents,
          const ParameterAnalysis &parameters)
      : softmax(softmax), extents(extents), parameters(parameters),
        builder(softmax.getContext()),
        scalar(RankedTensorType::get({}, builder.getF32Type())) {}

  std::variant<AttentionMatch, Refusal> run();

private:
  bool comesFromSoftmax(Value value) const;
  Refusal checkProducts();
  Refusal traceWeights(Matrices &weights);
  Refusal checkScores();
  Value addToFunction(const Matrices &matrices);
  Value addProduct(const Matrices &products);
  int64_t countLoadedBytes(Operation *op, int depth) const;
  bool isBetterRepeated(Operation *op) const;
  Matrices findSource(Matrices matrices, double *factor = nullptr) const;

  /// Steps from the result of an op to an operand that broadcasts to it.
  std::optional<Matrices> follow(const Matrices &result, Value operand) const {
    std::optional<BatchMap> map =
        result.map.follow(splitMatrices(result.value, extents).first,
                          splitMatrices(operand, extents).first);
    if (!map)
      return std::nullopt;
    return Matrices{operand, *map, result.isTransposed};
  }

  int64_t countBytes(Value value) const {
    return extents.estimate(getByteCount(value, extents));
  }

  Value addNumber(double value, RankedTensorType type) {
    return ConstantOp::create(builder, softmax.getLoc(), value,
                              type.getElementType());
  }

  /// The type of an element of `value` in the score function.
  RankedTensorType getScalarType(Value value) const {
    return holdsFloats(value) ? scalar
                              : RankedTensorType::get({}, elementTypeOf(value));
  }

  mutable SoftmaxOp softmax;
  const ExtentAnalysis &extents;
  const ParameterAnalysis &parameters;
  mutable ContractionOpInterface first, second;
  /// The products, and all that is made of them ahead of the softmax.
  llvm::SetVector<Value> scores;
  AttentionMatch match;
  OpBuilder builder;
  RankedTensorType scalar;
  /// What each tensor is in the score function.
  std::vector<std::pair<Matrices, Value>> added;
};

} // namespace

bool Matcher::comesFromSoftmax(Value value) const {
  Operation *op = value.getDefiningOp();
  while (isa_and_present<ViewOpInterface, CastOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return op && (op == softmax || op == findZeroing(softmax));
}

Refusal Matcher::checkProducts() {
  for (ContractionOpInterface product : {first, second}) {
    if (getComputeType(product).isF64())
      return {"it is in f64"};
    if (product.getBias() || !product->getDiscardableAttrDictionary().empty())
      return {"a rule has rewritten one of its products"};
    if (typeOf(product.getLhs()).getRank() < 2)
      return kRearranges;
  }
  if (!llvm::equal(softmax.getDims(),
                   std::array{softmax.getType().getRank() - 1}))
    return {"its softmax is not over the last dimension"};
  return {};
}

/// Takes `weights` from an operand of the second product back to the softmax.
Refusal Matcher::traceWeights(Matrices &weights) {
  IfEqualOp zeroing = findZeroing(softmax);
  while (true) {
    Operation *op = weights.value.getDefiningOp();
    if (!op || !op->hasOneUse())
      return {"its weights are needed whole"};
    if (op == softmax)
      return weights.isTransposed ? kRearranges : Refusal();
    if (op == zeroing) {
      match.zeroesEmptyRows = true;
      weights.value = zeroing.getOtherwise();
      continue;
    }
    if (transposesMatrices(op))
      weights.isTransposed ^= true;
    else if (isa<ViewOpInterface>(op) && !keepsMatrices(op, extents))
      return kRearranges;
    else if (!isa<ViewOpInterface>(op) && !onlyConverts(op))
      return {"its weights change after the softmax"};
    weights.value = op->getOperand(0);
  }
}

Refusal Matcher::checkScores() {
  Operation *top = match.zeroesEmptyRows
                       ? findZeroing(softmax).getInput().getDefiningOp()
                       : nullptr;
  Extents matrix = splitMatrices(softmax, extents).second;
  scores.insert(first->getResult(0));
  for (size_t next = 0; next < scores.size(); ++next) {
    if (splitMatrices(scores[next], extents).second != matrix)
      return kRearranges;
    for (Operation *user : scores[next].getUsers()) {
      if (user == softmax || user == top)
        continue;
      if (!user->isBeforeInBlock(softmax))
        return {"its scores are needed whole"};
      if (!isa<ElementwiseOpInterface>(user) && !isReshaping(user))
        return isa<ViewOpInterface, ConcatOp>(user)
                   ? kRearranges
                   : Refusal{"its scores are needed whole"};
      if (!isReshaping(user) && (getComputeType(user).isF64() ||
                                 (isa<CastOp>(user) && !onlyConverts(user) &&
                                  !holdsBooleans(user->getOperand(0)))))
        return {"its scores are rounded, or are in f64"};
      scores.insert(user->getResult(0));
    }
    if (scores.size() > kMaxSteps)
      return {"too much is done to its scores"};
  }
  return {};
}

/// Whether `op` is cheap enough to be a step of the score function, though it
/// needs no score.
static bool isRepeatable(Operation *op) {
  auto elementwise = dyn_cast_if_present<ElementwiseOpInterface>(op);
  if (!elementwise || elementwise.getFunction().cost > kMaxRepeatedCost ||
      getComputeType(op).isF64() ||
      llvm::all_of(op->getOperands(), [](Value operand) {
        return getNumber(skipViews(operand)).has_value();
      }))
    return false;
  // No step rounds or wraps.
  Type type = elementTypeOf(op->getResult(0));
  return isa<CastOp>(op) ? isWidening(op) ||
                               (!holdsFloats(op->getOperand(0)) && type.isF32())
                         : !type.isInteger(32);
}

/// The bytes that the operands of `op` take to load, if the ops that make them
/// are repeated too where that loads less, up to `depth` of them in a row.
int64_t Matcher::countLoadedBytes(Operation *op, int depth) const {
  int64_t total = 0;
  for (Value operand : op->getOperands()) {
    Value source = skipViews(operand);
    Operation *maker = source.getDefiningOp();
    int64_t bytes = maker && isFree(maker) ? 0 : countBytes(source);
    if (depth > 0 && isRepeatable(maker))
      bytes = std::min(bytes, countLoadedBytes(maker, depth - 1));
    total += bytes;
  }
  return total;
}

bool Matcher::isBetterRepeated(Operation *op) const {
  return added.size() < kMaxSteps && isRepeatable(op) &&
         countLoadedBytes(op, kMaxRepeatedDepth) <=
             countBytes(op->getResult(0));
}

/// Looks through what only reshapes, repeats or transposes whole matrices, and
/// with `factor` through what scales them.
Matrices Matcher::findSource(Matrices matrices, double *factor) const {
  Type multiplied = elementTypeOf(second.getRhs());
  while (Operation *op = matrices.value.getDefiningOp()) {
    if (op->getNumOperands() == 0)
      break;
    Value input = op->getOperand(0);
    if (transposesMatrices(op)) {
      matrices.value = input;
      matrices.isTransposed ^= true;
      continue;
    }
    if (keepsMatrices(op, extents)) {
      matrices.value = input;
      continue;
    }
    std::optional<double> number =
        factor ? getPositiveFactor(op) : std::nullopt;
    bool isSpared = (number || (factor && onlyConverts(op))) &&
                    elementTypeOf(input) == multiplied && op->hasOneUse();
    if ((!isSpared && !isa<BroadcastOp>(op)) ||
        splitMatrices(input, extents).second !=
            splitMatrices(matrices.value, extents).second)
      break;
    std::optional<Matrices> source = follow(matrices, input);
    if (!source)
      break;
    matrices = *source;
    if (number)
      *factor *= *number;
  }
  return matrices;
}

Value Matcher::addProduct(const Matrices &products) {
  std::optional<Matrices> query = follow(products, first.getLhs()),
                          key = follow(products, first.getRhs());
  if (!query || !key || match.query.value)
    return nullptr;
  key->isTransposed = !first.isRhsTransposed();
  double factor = 1;
  match.query = findSource(*query, &factor);
  match.key = findSource(*key, &factor);
  Value product = match.function->getArgument(0);
  if (factor == 1)
    return product;
  return MulOp::create(builder, first.getLoc(), scalar, product,
                       addNumber(factor, scalar));
}

/// Returns null if the heads of some operand cannot be told.
Value Matcher::addToFunction(const Matrices &matrices) {
  for (const auto &[earlier, value] : added)
    if (earlier == matrices)
      return value;
  auto note = [&](Value value) {
    return added.emplace_back(matrices, value).second;
  };
  if (std::optional<double> number = getNumber(skipViews(matrices.value)))
    return addNumber(*number, getScalarType(matrices.value));
  Operation *op = matrices.value.getDefiningOp();
  if (op == first)
    return note(addProduct(matrices));
  if (op && keepsMatrices(op, extents))
    return addToFunction({op->getOperand(0), matrices.map});

  // Hugging Face spells a mask that lets all through as `position >= 0`.
  if (auto test = dyn_cast_if_present<IfAtMostOp>(op);
      test && getNumber(test.getInput()) == 0 && isPosition(test.getOther()))
    if (std::optional<double> chosen = getNumber(test.getChosen()))
      return addNumber(*chosen, getScalarType(test));

  bool isScore = scores.contains(matrices.value);
  SmallVector<std::optional<Matrices>, 4> operands;
  if (isScore || (op && (isa<BroadcastOp>(op) || isBetterRepeated(op))))
    for (Value operand : op->getOperands())
      operands.push_back(follow(matrices, operand));
  if (operands.empty() || llvm::is_contained(operands, std::nullopt)) {
    if (isScore)
      return nullptr;
    match.terms.push_back(matrices);
    return note(match.function->addArgument(getScalarType(matrices.value),
                                            matrices.value.getLoc()));
  }

  SmallVector<Value> values;
  for (const std::optional<Matrices> &operand : operands)
    if (!values.emplace_back(addToFunction(*operand)))
      return nullptr;
  if (isa<BroadcastOp>(op) || onlyConverts(op))
    return values.front();
  // A division would be a subroutine.
  if (std::optional<double> factor = getPositiveFactor(op);
      factor && isa<DivOp>(op))
    return note(MulOp::create(builder, op->getLoc(), scalar, values.front(),
                              addNumber(*factor, scalar)));
  return note(builder
                  .create(op->getLoc(), op->getName().getIdentifier(), values,
                          getScalarType(matrices.value))
                  ->getResult(0));
}

std::variant<AttentionMatch, Refusal> Matcher::run() {
  first = findProductBeside(softmax, Side::Earlier, parameters);
  second = findProductBeside(softmax, Side::Later, parameters);
  if (!first || !second || parameters.isParameter(softmax))
    return Refusal();
  // Sums over the keys and the values serve one query best.
  Extents matrix = splitMatrices(softmax, extents).second;
  if (llvm::is_contained(matrix, 1) ||
      extents.getElementCount(first->getResult(0)) == 0 ||
      extents.getElementCount(second->getResult(0)) == 0)
    return Refusal();
  if (Refusal refusal = checkProducts())
    return refusal;

  match.result = second->getResult(0);
  Matrices result{
      match.result,
      BatchMap(multiply(splitMatrices(match.result, extents).first))};
  Matrices weights = *follow(result, second.getLhs()),
           value = *follow(result, second.getRhs());
  value.isTransposed = second.isRhsTransposed();
  // The transposed product has the weights on its right.
  if (comesFromSoftmax(value.value)) {
    std::swap(weights, value);
    weights.isTransposed ^= true;
    value.isTransposed ^= true;
    match.isResultTransposed = true;
  }
  match.value = findSource(value);
  if (Refusal refusal = traceWeights(weights))
    return refusal;
  if (Refusal refusal = checkScores())
    return refusal;

  int64_t depth = shapeOf(first.getLhs()).back();
  int64_t width =
      shapeOf(match.result).end()[match.isResultTransposed ? -2 : -1];
  if (depth < AttentionOp::kMinChannels || depth > AttentionOp::kMaxChannels ||
      ShapedType::isDynamic(width) || width > AttentionOp::kMaxChannels)
    return Refusal{"its head size is open, or not from 16 to 256"};

  match.function = std::make_unique<Block>();
  match.function->addArgument(scalar, first.getLoc());
  builder.setInsertionPointToEnd(match.function.get());
  Value score = addToFunction({softmax.getInput(), weights.map});
  if (!score)
    return Refusal{"its heads are grouped in ways that do not nest"};
  ScoreOp::create(builder, softmax.getLoc(), score);
  return std::move(match);
}

std::variant<AttentionMatch, Refusal>
fuser::matchAttention(SoftmaxOp softmax, const ExtentAnalysis &extents,
                      const ParameterAnalysis &parameters) {
  return Matcher(softmax, extents, parameters).run();
}
