//===- AffineToOps.cpp - The cheapest ops that compute a form -------------===//

#include "AffineForm.h"

#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// Multiplies the fixed and the small first. Returns null for 1.
Value AffineForm::buildScale(double coefficient, ArrayRef<Value> factors) {
  SmallVector<Value> sorted(factors);
  auto key = [&](Value value) {
    return std::pair(!isParameter(value),
                     builder->getFacts().countElements(value));
  };
  llvm::sort(sorted, [&](Value a, Value b) { return key(a) < key(b); });
  Value scale;
  if (coefficient != 1)
    scale = builder->raiseRank(builder->number(coefficient), shape.size());
  for (Value factor : sorted)
    scale = scale ? builder->apply<MulOp>(factor, scale) : factor;
  return scale;
}

/// `operand` of the term's product, times the rest of the term.
Value AffineForm::buildScaled(Value operand, const Term &term) {
  Value scale = buildScale(term.coefficient, term.factors);
  return scale ? builder->apply<MulOp>(operand,
                                       builder->unsqueeze(scale, shape.size()))
               : operand;
}

bool AffineForm::foldsIntoWeight(const Term &term, Value factor) const {
  return fitsWithin(factor, term.weight) &&
         (isParameter(factor) || !isParameter(term.weight));
}

void AffineForm::foldIntoWeight(Term &term) {
  // A 16-bit weight would have to widen, and the epilogue scales for free.
  bool isFixed = isParameter(term.weight);
  if (isHalf(term.type) && term.change == Change::None &&
      !(isFixed && hasFewColumns(term)))
    return;
  // A weight that changes is scaled only if it is smaller than the product.
  const Facts &facts = builder->getFacts();
  int64_t inner = shapeOf(term.weight).back();
  if (!isFixed && (ShapedType::isDynamic(inner) ||
                   facts.countElements(term.input) <=
                       static_cast<double>(inner) * static_cast<double>(inner)))
    return;

  Term folded;
  if (isModerate(term.coefficient))
    folded.coefficient = std::exchange(term.coefficient, 1);
  llvm::erase_if(term.factors, [&](Value factor) {
    if (!foldsIntoWeight(term, factor))
      return false;
    folded.factors.push_back(factor);
    return true;
  });
  Value scaled = buildScaled(term.weight, folded);
  if (std::exchange(term.weight, scaled) != scaled)
    term.note(Change::Computed);
}

Value AffineForm::buildTerm(const Term &term, Value bias) {
  Value scale = buildScale(term.coefficient, term.factors);
  if (!term.isProduct())
    return scale ? scale : builder->raiseRank(builder->number(1), shape.size());
  Type type =
      term.change == Change::None ? term.type : builder->getComputeType();
  if (type != term.type)
    builder->setWidenedType(type);
  Value product = builder->contract(
      term.input, term.weight, getRank(), type,
      bias ? builder->unsqueeze(bias, shape.size()) : nullptr);
  product = builder->reshape(product, shapeOf(product).drop_back());
  return scale ? builder->apply<MulOp>(product, scale) : product;
}

/// Divides the form by a number that its one product could not fold, and
/// returns that number. So `c * (x W) + b` is `c * linear(x, W, b / c)`, one op
/// less. The bias must not grow, as a mask may hold the largest finite value.
double AffineForm::takeCommonCoefficient() {
  auto isOffset = [&](const Term &term) { return this->isOffset(term); };
  auto *product = llvm::find_if_not(terms, isOffset);
  if (terms.size() != 2 || llvm::count_if(terms, isOffset) != 1 ||
      !product->isProduct() || !product->factors.empty() ||
      product->coefficient == 0 || !isModerate(product->coefficient))
    return 1;
  double coefficient = product->coefficient;
  const Term &offset = *llvm::find_if(terms, isOffset);
  if (!offset.factors.empty() &&
      std::abs(coefficient) < std::min(std::abs(offset.coefficient), 1.0))
    return 1;
  for (Term &term : terms)
    term.coefficient /= coefficient;
  return coefficient;
}

Value AffineForm::buildSum() {
  double coefficient = takeCommonCoefficient();

  // The largest bare product takes whatever can be its bias.
  const Facts &facts = builder->getFacts();
  Term *host = nullptr;
  for (Term &term : terms) {
    if (term.isProduct() && term.coefficient == 1 && term.factors.empty() &&
        typeOf(term.weight).hasStaticShape() &&
        filterVarying(term.input,
                      getVaryingDims(shapeOf(term.weight).drop_back()))
            .empty() &&
        (!host ||
         facts.countElements(term.input) > facts.countElements(host->input)))
      host = &term;
  }

  struct Summand {
    Value value;
    bool isNegated = false;
  };
  SmallVector<Summand> biases, others;
  for (Term &term : terms) {
    if (&term == host)
      continue;
    bool isNegated =
        term.coefficient == -1 && (term.isProduct() || !term.factors.empty());
    if (isNegated)
      term.coefficient = 1;
    Value value = buildTerm(term);
    (host && fitsWithin(value, host->weight) ? biases : others)
        .push_back({value, isNegated});
  }

  auto addUp = [&](Value sum, ArrayRef<Summand> summands) {
    for (auto [value, isNegated] : summands) {
      if (!sum)
        sum = isNegated ? builder->apply<NegOp>(value) : value;
      else
        sum = isNegated ? builder->apply<SubOp>(sum, value)
                        : builder->apply<AddOp>(sum, value);
    }
    return sum;
  };
  Value sum = host ? buildTerm(*host, addUp(nullptr, biases)) : nullptr;
  sum = addUp(sum, others);
  if (coefficient != 1)
    sum = builder->apply<MulOp>(sum, builder->number(coefficient));
  return sum;
}

//===----------------------------------------------------------------------===//
// Digits and range
//===----------------------------------------------------------------------===//

bool AffineForm::needsF64(const Term &term) const {
  if (!term.isProduct())
    return term.mayBeHuge && !isOffset(term);
  // Only `prepare` can take huge values out of a product.
  auto folds = [&](Value factor) { return foldsIntoWeight(term, factor); };
  if (term.type.isF64() ||
      (term.mayBeHuge &&
       !(isParameter(term.weight) && term.change != Change::Sum &&
         llvm::all_of(term.factors, folds))))
    return true;
  // TF32 would round what the model did not, or did only after it cancelled.
  if ((isHalf(term.type) || term.multipliesBranch) &&
      term.change != Change::None && builder->getFacts().allowsTf32 &&
      !hasFewColumns(term))
    return true;
  // f32 has 16 bits more than bf16, which covers any average. A wide weight in
  // f32 is as good as the model's, unless its rows are all but equal.
  return !term.type.isBF16() &&
         (term.change == Change::Sum ||
          (term.change == Change::FixedSum && hasFewColumns(term)));
}

bool AffineForm::needsF64() const {
  return llvm::any_of(terms, [&](const Term &term) { return needsF64(term); });
}

/// For each feature, the largest of its weights if that is huge, and else 1.
Value AffineForm::measureOverflow() {
  Value largest;
  for (const Term &term : terms) {
    if (!term.isProduct() || !term.mayBeHuge)
      continue;
    Value size = builder->apply<AbsOp>(term.weight);
    size = builder->apply<IfLessOp>(size, builder->number(HUGE_VAL), size,
                                    builder->number(0));
    size = builder->reduce(ReductionKind::Max, size, getRank());
    size = builder->reshape(size, shapeOf(size).drop_back());
    largest = largest ? builder->apply<MaximumOp>(largest, size) : size;
  }
  return builder->apply<IfLessOp>(
      largest, builder->number(0x1p128, builder->getF64Type()),
      builder->number(1), largest);
}

/// Makes the form fit for f32. A feature with huge weights is computed at a
/// small size, which gives its sign, and is then multiplied by infinity.
void AffineForm::factorOutOverflow() {
  Value unit = measureOverflow();
  AffineForm scaled(*builder, shape);
  for (Term term : std::exchange(terms, {})) {
    if (!term.mayBeHuge && !isOffset(term)) {
      terms.push_back(term);
      continue;
    }
    if (term.isProduct()) {
      term.weight = builder->apply<DivOp>(
          term.weight, builder->unsqueeze(unit, shape.size()));
    } else {
      Value offset = builder->apply<DivOp>(buildTerm(term), unit);
      term = {
          .factors = {convert(*builder, offset, builder->getComputeType())}};
    }
    scaled.terms.push_back(term);
  }
  terms.push_back({.factors = {builder->apply<MulOp>(
                       scaled.buildSum(),
                       roundTo(*builder, unit, builder->getComputeType()))}});
}

Value AffineForm::build(Type elementType) {
  for (Term &term : terms)
    if (term.isProduct())
      foldIntoWeight(term);
  auto mayBeHuge = [&] {
    return llvm::any_of(terms, std::mem_fn(&Term::mayBeHuge));
  };
  if (mayBeHuge() && !builder->getComputeType().isF64())
    factorOutOverflow();

  Value sum = buildSum();
  for (Value size : summedSizes)
    sum = builder->apply<IfEqualOp>(size, builder->number(0),
                                    builder->number(0), sum);
  if (mayBeHuge())
    sum = roundTo(*builder, sum, elementType);
  return convert(*builder, builder->broadcast(sum, shape), elementType);
}
