//===- AffineForm.cpp - A tensor as a sum of products ---------------------===//

#include "AffineForm.h"
#include "fuser/Dialect/Ops.h"

#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

// These bound the work for one rewrite. Nested sums can double their terms.
static constexpr size_t kMaxTerms = 16;
static constexpr unsigned kMaxFactorDepth = 3;

bool rules::isModerate(double number) {
  return number == 0 ||
         (std::abs(number) >= 0x1p-32 && std::abs(number) <= 0x1p32);
}

bool rules::isOuterProduct(MulOp mul) {
  return llvm::all_of(mul->getOperands(), [&](Value operand) {
    return getVaryingDims(shapeOf(operand)).size() <
           getVaryingDims(shapeOf(mul)).size();
  });
}

static bool isHalf(Type type) { return type.getIntOrFloatBitWidth() == 16; }

/// Whether `value` has size 1 wherever `frame` has.
static bool fitsWithin(Value value, Value frame) {
  return llvm::all_of(getVaryingDims(shapeOf(value)),
                      [&](int64_t dim) { return variesAlong(frame, dim); });
}

/// Whether the term's weight is so narrow that the row kernel takes it.
static bool hasFewColumns(const Term &term) {
  ArrayRef<int64_t> columns = shapeOf(term.weight).drop_back();
  return ShapedType::isStaticShape(columns) &&
         ShapedType::getNumElements(columns) <= kMaxRowKernelColumns;
}

//===----------------------------------------------------------------------===//
// Leaves
//===----------------------------------------------------------------------===//

AffineForm AffineForm::getOpaque(TensorBuilder &builder, Value value) {
  AffineForm form(builder, shapeOf(value));
  form.multiply(form.terms.emplace_back(), value);
  return form;
}

/// Splits a weight whose rows are scaled, so that maps apply to the stored
/// weight and a run of scales costs `prepare` one pass over it.
static std::pair<Value, Value> peelScale(Value weight) {
  auto scaled = weight.getDefiningOp<MulOp>();
  if (!scaled || isHalf(elementTypeOf(weight)) ||
      scaled.getInput().getType() != weight.getType())
    return {weight, nullptr};
  ArrayRef<int64_t> scale = shapeOf(scaled.getOther());
  if ((!scale.empty() && scale.back() != 1) ||
      !isModerate(getNumber(scaled.getOther()).value_or(1)))
    return {weight, nullptr};
  return {scaled.getInput(), scaled.getOther()};
}

AffineForm AffineForm::getProduct(TensorBuilder &builder, Operation *op) {
  AffineForm form(builder, shapeOf(op->getResult(0)));
  size_t rank = form.shape.size();
  Value input = op->getOperand(0), weight = op->getOperand(1), scale;
  auto linear = dyn_cast<LinearOp>(op);

  Term term;
  if (linear && form.isParameter(weight))
    std::tie(weight, scale) = peelScale(weight);
  if (!linear) {
    weight = builder.raiseRank(weight, rank);
    weight = builder.unsqueeze(
        builder.transpose(weight, form.getRank() - 2, form.getRank() - 1),
        rank - 2);
  }
  term.input = builder.unsqueeze(builder.raiseRank(input, rank), rank - 1);
  term.weight = builder.raiseRank(weight, rank + 1);
  term.type = elementTypeOf(weight);
  if (hasFewColumns(term) && isHalf(elementTypeOf(input)))
    term.type = elementTypeOf(input);
  if (form.isParameter(input) && !form.isParameter(weight))
    std::swap(term.input, term.weight);
  if (scale)
    form.multiply(term,
                  getNumber(scale) || shapeOf(scale).empty()
                      ? scale
                      : builder.reshape(scale, shapeOf(scale).drop_back()));
  form.terms.push_back(term);

  if (linear && linear.getBias())
    form.multiply(form.terms.emplace_back(), linear.getBias());
  return form;
}

Term AffineForm::takeFirstTerm() {
  Term term = terms.front();
  terms.erase(terms.begin());
  return term;
}

//===----------------------------------------------------------------------===//
// Scales and sums
//===----------------------------------------------------------------------===//

void AffineForm::forEachValue(function_ref<void(Value &)> visit) {
  for (Term &term : terms) {
    llvm::for_each(term.factors, visit);
    if (term.isProduct()) {
      visit(term.input);
      visit(term.weight);
    }
  }
}

void AffineForm::multiply(Term &term, Value factor, unsigned depth) {
  while (auto repeated = factor.getDefiningOp<BroadcastOp>())
    factor = repeated.getInput();
  // The sides of an outer product are cheaper to map than the whole, and a
  // scaled input may turn out to be a product's input.
  auto isFixedScale = [&](Value value) {
    return isParameter(value) && isModerate(getNumber(value).value_or(1));
  };
  auto mul = factor.getDefiningOp<MulOp>();
  if (mul && depth < kMaxFactorDepth &&
      (isOuterProduct(mul) ||
       (!isParameter(mul) && mul->hasOneUse() &&
        llvm::any_of(mul->getOperands(), isFixedScale)))) {
    multiply(term, mul.getInput(), depth + 1);
    multiply(term, mul.getOther(), depth + 1);
    return;
  }
  if (std::optional<double> number = getNumber(factor))
    term.coefficient *= *number;
  else
    term.factors.push_back(builder->raiseRank(
        factor, std::max(shape.size(), shapeOf(factor).size())));
}

void AffineForm::scale(double number) {
  for (Term &term : terms)
    term.coefficient *= number;
}

void AffineForm::scale(Value factor) {
  broadcast(shapeOf(factor));
  for (Term &term : terms)
    multiply(term, factor);
}

void AffineForm::broadcast(ArrayRef<int64_t> target) {
  size_t oldRank = shape.size();
  shape = broadcastShapes(shape, target).value_or(shape);
  forEachValue([&](Value &value) {
    value = builder->raiseRank(value,
                               shapeOf(value).size() + shape.size() - oldRank);
  });
}

LogicalResult AffineForm::add(AffineForm other) {
  broadcast(other.shape);
  other.broadcast(shape);
  mappedWeight |= other.mappedWeight;
  mappedInput |= other.mappedInput;
  for (const Term &term : other.terms)
    insert(term);
  return success(terms.size() <= kMaxTerms);
}

/// Whether the term is the same in each call.
bool AffineForm::isOffset(const Term &term) const {
  return !term.isProduct() && llvm::all_of(term.factors, [&](Value factor) {
    return isParameter(factor);
  });
}

/// Adds a term, and merges it with a like one. Branches that cannot be seen
/// into are never merged: `2 t - t` is not `t`.
void AffineForm::insert(Term term) {

  for (Term &other : terms) {
    if (term.isProduct() && other.isProduct() && mergeProducts(other, term))
      return;
    if (!isOffset(term) || !isOffset(other))
      continue;
    if (term.factors.empty() && other.factors.empty()) {
      other.coefficient += term.coefficient;
      return;
    }
    bool subtracts = term.coefficient < 0;
    term.coefficient = std::abs(term.coefficient);
    Value lhs = buildTerm(other), rhs = buildTerm(term);
    other = Term();
    multiply(other, subtracts ? builder->apply<SubOp>(lhs, rhs)
                              : builder->apply<AddOp>(lhs, rhs));
    return;
  }
  terms.push_back(term);
}

/// `operand` of the term's product, times the rest of the term.
Value AffineForm::buildScaled(Value operand, const Term &term) {
  Value scale = buildScale(term.coefficient, term.factors);
  return scale ? builder->apply<MulOp>(operand,
                                       builder->unsqueeze(scale, shape.size()))
               : operand;
}

/// Adds `other` to `term` if their products share an operand.
bool AffineForm::mergeProducts(Term &term, const Term &other) {
  bool sharesInput = term.input == other.input;
  bool sharesWeight = term.weight == other.weight;
  if (term.type != other.type)
    return false;

  if (sharesInput && sharesWeight) {
    if (term.factors == other.factors) {
      term.coefficient += other.coefficient;
      return true;
    }
    auto buildFactor = [&](Term scale) {
      scale.input = scale.weight = nullptr;
      return buildTerm(scale);
    };
    Value sum = builder->apply<AddOp>(buildFactor(term), buildFactor(other));
    term.coefficient = 1;
    term.factors = {sum};
    return true;
  }

  if (sharesWeight && shapeOf(term.input) == shapeOf(other.input) &&
      term.factors == other.factors &&
      std::abs(term.coefficient) == std::abs(other.coefficient) &&
      !term.type.isF16()) { // A sum of inputs could overflow f16.
    term.input = term.coefficient == other.coefficient
                     ? builder->apply<AddOp>(term.input, other.input)
                     : builder->apply<SubOp>(term.input, other.input);
    return true;
  }

  auto scalesOnlyWeight = [&](const Term &candidate) {
    return isModerate(candidate.coefficient) &&
           llvm::all_of(candidate.factors, [&](Value factor) {
             return (isParameter(factor) || !isParameter(candidate.weight)) &&
                    filterVarying(candidate.input,
                                  getVaryingDims(shapeOf(factor)))
                        .empty();
           });
  };
  if (!sharesInput || !scalesOnlyWeight(term) || !scalesOnlyWeight(other))
    return false;
  Value lhs = buildScaled(term.weight, term);
  term.weight =
      other.coefficient == -1 && other.factors.empty()
          ? builder->apply<SubOp>(lhs, other.weight)
          : builder->apply<AddOp>(lhs, buildScaled(other.weight, other));
  term.coefficient = 1;
  term.factors.clear();
  return true;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

void AffineForm::noteMap(const Term &term, ArrayRef<int64_t> dims) {
  if (!term.isProduct())
    return;
  mappedWeight |= !filterVarying(term.weight, dims).empty();
  mappedInput |= !filterVarying(term.input, dims).empty();
}

LogicalResult AffineForm::reshape(ArrayRef<int64_t> target) {
  SmallVector<DimGroup> groups = groupDims(shape, target);
  bool mixesRowsAndFeatures = false;
  forEachValue([&](Value &value) {
    ArrayRef<int64_t> inner = shapeOf(value).drop_front(shape.size());
    Shape from(shapeOf(value)), to(target.size(), 1);
    for (const DimGroup &group : groups) {
      if (filterVarying(value, group.from).empty())
        continue;
      for (int64_t dim : group.from)
        from[dim] = shape[dim];
      for (int64_t dim : group.to)
        to[dim] = target[dim];
    }
    // A factor can be repeated to fill a group, but not a product's operand.
    if (ArrayRef(from) != shapeOf(value) &&
        (!inner.empty() ||
         llvm::count(from, ShapedType::kDynamic) !=
             llvm::count(shapeOf(value), ShapedType::kDynamic))) {
      mixesRowsAndFeatures = true;
      return;
    }
    llvm::append_range(to, inner);
    value = builder->reshape(builder->broadcast(value, from), to);
  });
  shape = Shape(target);
  return failure(mixesRowsAndFeatures);
}

void AffineForm::permute(ArrayRef<int64_t> dims) {
  forEachValue([&](Value &value) {
    Dims order(dims);
    order.resize(shapeOf(value).size(), getRank());
    value = builder->permute(value, order);
  });
  shape = llvm::map_to_vector<4>(dims, [&](int64_t dim) { return shape[dim]; });
}

void AffineForm::narrow(int64_t dim, int64_t start, int64_t length) {
  for (const Term &term : terms)
    noteMap(term, dim);
  forEachValue([&](Value &value) {
    if (variesAlong(value, dim))
      value = builder->narrow(value, dim, start, length);
  });
  shape[dim] = length;
}

/// Applies `map` to the last dim of each value that varies there. The map may
/// turn it into several dims.
void AffineForm::mapLastDim(function_ref<Value(Value)> map) {
  int64_t last = getRank() - 1;
  forEachValue([&](Value &value) {
    if (!variesAlong(value, last))
      return;
    if (typeOf(value).getRank() == getRank()) {
      value = map(value);
      return;
    }
    value = map(builder->transpose(value, last, last + 1));
    auto order = llvm::to_vector<4>(llvm::seq(typeOf(value).getRank()));
    std::rotate(order.begin() + last, order.begin() + last + 1, order.end());
    value = builder->permute(value, order);
  });
}

LogicalResult AffineForm::pad(int64_t before, int64_t after) {
  int64_t last = getRank() - 1;
  if (shape[last] == 1)
    return failure();
  for (Term &term : terms) {
    if (failed(gather(term, last)))
      return failure();
    noteMap(term, last);
    auto varies = [&](Value value) {
      return value && variesAlong(value, last);
    };
    if (varies(term.input) || varies(term.weight) ||
        llvm::any_of(term.factors, varies))
      continue;
    Shape ones(shape.size(), 1);
    ones.back() = shape.back();
    term.factors.push_back(builder->broadcast(builder->number(1), ones));
  }
  mapLastDim([&](Value value) {
    Shape edge(shapeOf(value).size(), 1);
    SmallVector<Value> pieces{value};
    auto insertZeros = [&](int64_t count, Value *position) {
      edge.back() = count;
      if (count > 0)
        pieces.insert(position, builder->convert(builder->broadcast(
                                                     builder->number(0), edge),
                                                 elementTypeOf(value)));
    };
    insertZeros(before, pieces.begin());
    insertZeros(after, pieces.end());
    return builder->concat(pieces, std::ssize(edge) - 1);
  });
  shape.back() += before + after;
  return success();
}

void AffineForm::unfold(int64_t size, int64_t step) {
  int64_t last = getRank() - 1;
  SmallVector<Value *> unchanged;
  forEachValue([&](Value &value) {
    if (!variesAlong(value, last))
      unchanged.push_back(&value);
  });
  mapLastDim([&](Value value) { return builder->unfold(value, size, step); });
  for (Value *value : unchanged)
    *value = builder->unsqueeze(*value, last);
  shape.back() = (shape.back() - size) / step + 1;
  shape.push_back(size);
}

//===----------------------------------------------------------------------===//
// Reductions and products
//===----------------------------------------------------------------------===//

/// Multiplies factors out until one value of the term at most varies along each
/// of `dims`.
LogicalResult AffineForm::gather(Term &term, ArrayRef<int64_t> dims) {
  auto meets = [&](Value value, Value other) {
    return !filterVarying(other, filterVarying(value, dims)).empty();
  };
  if (term.isProduct() && meets(term.input, term.weight))
    return failure();

  SmallVector<Value, 2> pending = std::exchange(term.factors, {});
  Value gathered;
  for (Value factor : pending) {
    if (filterVarying(factor, dims).empty()) {
      term.factors.push_back(factor);
      continue;
    }
    if (!term.isProduct() ||
        !(meets(factor, term.input) || meets(factor, term.weight))) {
      gathered = gathered ? builder->apply<MulOp>(gathered, factor) : factor;
      continue;
    }
    Value &operand = meets(factor, term.weight) ? term.weight : term.input;
    if (!fitsWithin(factor, operand))
      return failure();
    operand = builder->apply<MulOp>(operand,
                                    builder->unsqueeze(factor, shape.size()));
  }
  if (gathered)
    term.factors.push_back(gathered);
  return success();
}

/// The size of an open dim as a tensor, or null. No op gives a size, but
/// `pow(t, 0)` is 1 for every `t`.
Value AffineForm::countAlong(int64_t dim) {
  Value line;
  forEachValue([&](Value &value) {
    if (!line && variesAlong(value, dim) &&
        typeOf(value).getNumDynamicDims() == 1)
      line = value;
  });
  if (!line)
    return nullptr;
  for (int64_t other : getVaryingDims(shapeOf(line)))
    if (other != dim)
      line = builder->narrow(line, other, 0, 1);
  Value ones = builder->apply<PowOp>(line, builder->number(0));
  return builder->reshape(builder->reduce(ReductionKind::Sum, ones, dim),
                          Shape(shape.size(), 1));
}

/// Removes and returns a factor that varies along all of `dims` and fits
/// neither operand of the product. Summing with it is a second product.
Value AffineForm::takeSpanningFactor(Term &term, ArrayRef<int64_t> dims) {
  auto *found = llvm::find_if(term.factors, [&](Value factor) {
    return term.isProduct() && !fitsWithin(factor, term.input) &&
           !fitsWithin(factor, term.weight) &&
           llvm::all_of(dims,
                        [&](int64_t dim) { return shapeOf(factor)[dim] > 1; });
  });
  if (found == term.factors.end())
    return nullptr;
  Value factor = *found;
  term.factors.erase(found);
  return factor;
}

/// Returns the product whose input `term` is, with `dims` as the inner dim. The
/// sum of the term can then join the weight, where the two cancel in `prepare`
/// and not after rounding.
const Term *AffineForm::findProductOfResidual(const Term &term,
                                              ArrayRef<int64_t> dims) {
  SmallVector<Value, 2> inputs = llvm::filter_to_vector<2>(
      term.factors, [&](Value factor) { return !isParameter(factor); });
  if (term.isProduct() || inputs.size() != 1 ||
      !llvm::all_of(dims,
                    [&](int64_t dim) { return shapeOf(inputs[0])[dim] > 1; }))
    return nullptr;
  Value input =
      joinInnerDims(builder->unsqueeze(inputs[0], shape.size()), dims);
  const Term *found = llvm::find_if(
      terms, [&](const Term &other) { return other.input == input; });
  return found == terms.end() ? nullptr : found;
}

LogicalResult AffineForm::reduce(ReductionKind kind, ArrayRef<int64_t> dims) {
  bool isSum = kind == ReductionKind::Sum;
  llvm::SmallDenseMap<int64_t, Value> openCounts;
  for (int64_t dim : dims)
    if (isSum && ShapedType::isDynamic(shape[dim]))
      openCounts[dim] = countAlong(dim);

  SmallVector<Term, 2> reduced = terms;
  for (Term &term : reduced) {
    Value factor = takeSpanningFactor(term, dims);
    Type type = term.type;
    if (const Term *product = findProductOfResidual(term, dims)) {
      Shape ones(shape.size(), 1);
      for (int64_t dim : dims)
        ones[dim] = shape[dim];
      factor = builder->broadcast(builder->number(1), ones);
      type = product->type;
    }
    if (factor) {
      if (failed(contract(term, factor, dims, type)))
        return failure();
      for (int64_t dim : dims)
        term.coefficient /= isSum ? 1 : static_cast<double>(shape[dim]);
      continue;
    }
    if (failed(gather(term, dims)))
      return failure();
    noteMap(term, dims);
    Dims unsummed(dims);
    auto reduceValue = [&](Value &value, ReductionKind how) {
      if (how == ReductionKind::Sum)
        llvm::erase_if(unsummed,
                       [&](int64_t dim) { return variesAlong(value, dim); });
      value = builder->reduce(how, value, dims);
    };
    for (Value &factor : term.factors)
      reduceValue(factor, kind);
    if (term.isProduct()) {
      // A sum could overflow an f16 operand, where a mean cannot.
      ReductionKind how = term.type.isF16() ? ReductionKind::Mean : kind;
      reduceValue(term.input, how);
      reduceValue(term.weight, how);
      if (how != kind && !openCounts.empty())
        return failure(); // The mean of no rows is NaN, but their sum is 0.
    }
    if (!isSum)
      continue;
    for (int64_t dim : unsummed) {
      if (ShapedType::isStatic(shape[dim]))
        term.coefficient *= static_cast<double>(shape[dim]);
      else if (Value count = openCounts[dim])
        term.factors.push_back(count);
      else
        return failure();
    }
  }
  shape = reduceShape(shape, dims);
  terms.clear();
  for (const Term &term : reduced)
    insert(term);
  return success();
}

/// Makes `dims` part of the inner dim of a product's operand.
Value AffineForm::joinInnerDims(Value operand, ArrayRef<int64_t> dims) {
  Dims order =
      llvm::filter_to_vector<4>(llvm::seq(getRank()), [&](int64_t dim) {
        return !llvm::is_contained(dims, dim);
      });
  llvm::append_range(order, dims);
  order.push_back(getRank());
  Shape joined = reduceShape(shapeOf(operand), dims);
  for (int64_t dim : dims)
    joined.back() *= shapeOf(operand)[dim];
  return builder->reshape(builder->permute(operand, order), joined);
}

LogicalResult AffineForm::contract(Term &term, Value other,
                                   ArrayRef<int64_t> dims, Type type) {
  // Beside anything that changes with each call, a fixed scale joins `other`.
  auto isFixed = [&](Value factor) { return isParameter(factor); };
  if (term.isProduct() || !llvm::all_of(term.factors, isFixed)) {
    llvm::erase_if(term.factors, [&](Value factor) {
      if (!isFixed(factor) || filterVarying(factor, dims).empty() ||
          !fitsWithin(factor, other))
        return false;
      other = builder->apply<MulOp>(other, factor);
      return true;
    });
  }
  if (failed(gather(term, dims)))
    return failure();
  Value carrier;
  if (!term.factors.empty() &&
      !filterVarying(term.factors.back(), dims).empty())
    carrier = term.factors.pop_back_val();

  // Where the term is constant, only `other` needs summing.
  if (term.isProduct() && carrier)
    other = builder->apply<MulOp>(other, std::exchange(carrier, nullptr));
  auto isConstantAlong = [&](int64_t dim) {
    return llvm::none_of(ArrayRef{carrier, term.input, term.weight},
                         [&](Value v) { return v && variesAlong(v, dim); });
  };
  other = builder->reduce(ReductionKind::Sum, other,
                          llvm::filter_to_vector<4>(dims, isConstantAlong));
  Dims summed = filterVarying(other, dims);
  Value operand = builder->unsqueeze(other, shape.size());

  if (summed.empty()) {
    term.factors.push_back(other);
  } else if (carrier && isFixed(carrier)) {
    term.factors.push_back(
        builder->contract(carrier, other, summed, builder->getComputeType()));
  } else if (carrier) {
    term.input =
        joinInnerDims(builder->unsqueeze(carrier, shape.size()), summed);
    term.weight = joinInnerDims(operand, summed);
    term.type = type;
  } else if (Dims features = filterVarying(term.weight, summed);
             features.empty()) {
    mappedInput = true;
    term.input = builder->contract(term.input, operand, summed, type);
  } else {
    mappedWeight = true;
    Dims rows = filterVarying(term.input, summed);
    term.weight = joinInnerDims(
        builder->contract(operand, term.weight, features, type), rows);
    term.input = joinInnerDims(term.input, rows);
  }
  return success();
}

LogicalResult AffineForm::contract(Value other, ArrayRef<int64_t> dims,
                                   Type type) {
  // Only one dim of a product can be open, and it cannot join another.
  auto isOpen = [&](int64_t dim) { return ShapedType::isDynamic(shape[dim]); };
  if (llvm::any_of(dims, isOpen))
    return failure();
  for (Term term : std::exchange(terms, {})) {
    if (failed(contract(term, other, dims, type)))
      return failure();
    insert(term);
  }
  shape =
      reduceShape(broadcastShapes(shape, shapeOf(other)).value_or(shape), dims);
  return success();
}

//===----------------------------------------------------------------------===//
// Back to ops
//===----------------------------------------------------------------------===//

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

void AffineForm::foldIntoWeight(Term &term) {
  // A 16-bit weight would be rounded again, and the epilogue scales for free.
  bool isFixed = isParameter(term.weight);
  if (isHalf(term.type) && !(isFixed && hasFewColumns(term)))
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
    if (!fitsWithin(factor, term.weight) || (isFixed && !isParameter(factor)))
      return false;
    folded.factors.push_back(factor);
    return true;
  });
  term.weight = buildScaled(term.weight, folded);
}

Value AffineForm::buildTerm(const Term &term, Value bias) {
  Value scale = buildScale(term.coefficient, term.factors);
  if (!term.isProduct())
    return scale ? scale : builder->raiseRank(builder->number(1), shape.size());
  Value product = builder->contract(
      term.input, term.weight, getRank(), term.type,
      bias ? builder->unsqueeze(bias, shape.size()) : nullptr);
  product = builder->reshape(product, shapeOf(product).drop_back());
  return scale ? builder->apply<MulOp>(product, scale) : product;
}

/// Divides the form by a number that its one product could not fold, and
/// returns that number. So `c * (x W) + b` is `c * linear(x, W, b / c)`, one op
/// less.
double AffineForm::takeCommonCoefficient() {
  auto isOffset = [&](const Term &term) { return this->isOffset(term); };
  auto *product = llvm::find_if_not(terms, isOffset);
  if (terms.size() != 2 || llvm::count_if(terms, isOffset) != 1 ||
      !product->isProduct() || !product->factors.empty() ||
      product->coefficient == 0 || !isModerate(product->coefficient))
    return 1;
  double coefficient = product->coefficient;
  for (Term &term : terms)
    term.coefficient /= coefficient;
  return coefficient;
}

Value AffineForm::build(Type elementType) {
  for (Term &term : terms)
    if (term.isProduct())
      foldIntoWeight(term);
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
  return builder->convert(builder->broadcast(sum, shape), elementType);
}
