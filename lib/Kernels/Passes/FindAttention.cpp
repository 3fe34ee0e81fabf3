//===- FindAttention.cpp - Turns each attention into one op ---------------===//

#include "AttentionMatch.h"
#include "SpelledSoftmax.h"
#include "TrialEpilogue.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Dialect/RemarkLock.h"
#include "fuser/Dialect/TensorBuilder.h"
#include "fuser/KernelDialect/AttentionOps.h"
#include "fuser/Kernels/Passes.h"
#include "mlir/IR/Remarks.h"

namespace fuser {
#define GEN_PASS_DEF_FINDATTENTIONPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// The permutation that takes the tokens of `result` ahead of some heads, if
/// that is all that happens to it.
static PermuteOp findJoiningOfHeads(Value result,
                                    const ExtentAnalysis &extents) {
  while (result.hasOneUse() && keepsMatrices(*result.user_begin(), extents))
    result = result.user_begin()->getResult(0);
  auto permute =
      result.hasOneUse() ? dyn_cast<PermuteOp>(*result.user_begin()) : nullptr;
  if (!permute || permute.getDims().size() < 3)
    return nullptr;
  Dims others(permute.getDims());
  llvm::erase(others, std::ssize(others) - 2);
  return llvm::is_sorted(others) && permute.getDims().back() == others.back()
             ? permute
             : nullptr;
}

namespace {

/// Builds the op for a match, with all operands in one shape of heads.
class AttentionBuilder {
public:
  AttentionBuilder(AttentionMatch &match, ExtentAnalysis &extents)
      : match(match), extents(extents), builder(match.result.getDefiningOp()),
        built(match.result.getDefiningOp()) {}

  /// The type in which its products are computed.
  Type getElementType() const {
    Type type = elementTypeOf(match.value.value);
    return elementTypeOf(match.query.value) == type &&
                   elementTypeOf(match.key.value) == type
               ? type
               : Float32Type::get(type.getContext());
  }

  /// Returns false if the operands have no shape of heads in common.
  bool alignHeads();
  LogicalResult replace();

private:
  Value align(const Matrices &matrices);
  Value alignFactor(const Matrices &matrices);
  Value takeScale(Value factor);

  AttentionMatch &match;
  ExtentAnalysis &extents;
  TensorBuilder builder;
  NewOps built;
  Extents heads;
  /// The value to replace, and the heads that are ahead of its tokens.
  Value replaced;
  size_t queryDim = 0;
};

} // namespace

bool AttentionBuilder::alignHeads() {
  heads = {multiply(splitMatrices(match.result, extents).first)};
  for (const Matrices &operand : llvm::concat<const Matrices>(
           std::array{match.query, match.key, match.value}, match.terms))
    if (!refineBatch(heads, operand.map.getSizes()))
      return false;

  replaced = match.result;
  Size outer = multiply(heads);
  if (PermuteOp permute = findJoiningOfHeads(match.result, extents);
      permute && !match.isResultTransposed) {
    ArrayRef<int64_t> dims = permute.getDims();
    Size ahead = multiply(
        ArrayRef(extents.getShape(permute))
            .take_front(llvm::find(dims, dims.size() - 2) - dims.begin()));
    if (refineBatch(heads, {ahead, *outer.divideExactly(ahead)})) {
      replaced = permute;
      outer = ahead;
    }
  }
  while (multiply(ArrayRef(heads).take_front(queryDim)) != outer)
    ++queryDim;
  return heads.size() + 3 <= kMaxRank;
}

Value AttentionBuilder::align(const Matrices &matrices) {
  Extents shape = matrices.map.getShapeIn(heads);
  shape.append(splitMatrices(matrices.value, extents).second);
  Value value = extents.reshape(builder, builder.getLoc(), matrices.value,
                                extents.getShape(matrices.value), shape);
  int64_t rank = std::ssize(shape);
  return matrices.isTransposed ? builder.transpose(value, rank - 2, rank - 1)
                               : value;
}

/// Returns the same views of `factor` without a number that scales it, which
/// the score function takes over for nothing.
Value AttentionBuilder::takeScale(Value factor) {
  Operation *op = factor.getDefiningOp();
  if (isa_and_present<ViewOpInterface>(op)) {
    Value input = takeScale(op->getOperand(0));
    if (input == op->getOperand(0))
      return factor;
    Operation *view = builder.clone(*op);
    view->setOperand(0, input);
    // The original has passed the same check.
    (void)extents.update(view);
    return view->getResult(0);
  }
  std::optional<double> scale = op ? getPositiveFactor(op) : std::nullopt;
  if (!scale || !op->hasOneUse() ||
      op->getOperand(0).getType() != factor.getType())
    return factor;
  match.scaleProducts(*scale);
  return op->getOperand(0);
}

/// Pads the channels with zeros.
Value AttentionBuilder::alignFactor(const Matrices &matrices) {
  Value value = castTo(builder, align(matrices), getElementType());
  return builder.padWithZeros(
      value, typeOf(value).getRank() - 1, 0,
      llvm::mod(-shapeOf(value).back(), AttentionOp::kChannelMultiple));
}

LogicalResult AttentionBuilder::replace() {
  for (Matrices *factor : {&match.query, &match.key})
    factor->value = takeScale(factor->value);
  Value query = alignFactor(match.query), key = alignFactor(match.key),
        value = alignFactor(match.value);
  auto terms = llvm::map_to_vector(
      match.terms, [&](const Matrices &term) { return align(term); });
  Extents matrix = splitMatrices(match.result, extents).second, shape = heads;
  if (match.isResultTransposed)
    std::swap(matrix[0], matrix[1]);
  shape.insert(shape.begin() + queryDim, matrix[0]);
  shape.push_back(shapeOf(value).back());
  auto attention = AttentionOp::create(
      builder, typeOf(replaced).clone(toTypeShape(shape)), query, key, value,
      terms, ValueRange(), ValueRange(), ValueRange(), Value(), queryDim,
      IntegerAttr(), false, match.zeroesEmptyRows);
  attention.getFunction().push_back(match.function.release());

  int64_t last = std::ssize(shape) - 1;
  Value result = builder.narrow(attention, last, 0, matrix[1].constant);
  shape.back() = matrix[1];
  if (match.isResultTransposed) {
    result = builder.transpose(result, last - 1, last);
    std::swap(shape[last - 1], shape[last]);
  }
  replaced.replaceAllUsesWith(extents.reshape(
      builder, builder.getLoc(), result, shape, extents.getShape(replaced)));
  return built.addTo(extents);
}

namespace {

struct FindAttentionPass
    : fuser::impl::FindAttentionPassBase<FindAttentionPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    nameSpelledSoftmaxes(function);
    if (function.getOps<SoftmaxOp>().empty())
      return;
    // A user that is dead would count as one that needs the scores.
    eraseDeadOps(function);
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    ParameterAnalysis parameters(function);
    for (SoftmaxOp softmax : function.getOps<SoftmaxOp>()) {
      auto matched = matchAttention(softmax, *extents, parameters);
      if (auto *refusal = std::get_if<Refusal>(&matched)) {
        report(softmax, *refusal);
        continue;
      }
      AttentionBuilder builder(std::get<AttentionMatch>(matched), *extents);
      if (precision == Precision::Ieee && builder.getElementType().isF32())
        report(softmax, {"the precision is ieee"});
      else if (!builder.alignHeads())
        report(softmax, {"its heads are grouped in ways that do not nest"});
      else if (failed(builder.replace()))
        return signalPassFailure();
    }
    eraseDeadOps(function);
  }

  void report(SoftmaxOp softmax, Refusal refusal) {
    if (!refusal)
      return;
    auto lock = lockRemarks();
    remark::missed(softmax.getLoc(), remark::RemarkOpts::name("attention")
                                         .category(getArgument())
                                         .function(getOperation().getName()))
        << remark::reason("not fused as attention: {0}", refusal.reason);
  }
};

} // namespace
