//===- AttentionMoves.cpp - Attention in random spellings -----------------===//

#include "AttentionMoves.h"

#include <cfloat>
#include <cmath>

using namespace mlir;
using namespace fuser;
using namespace fuser::test;
namespace json = llvm::json;

static json::Value spell(double number) {
  return number == -HUGE_VAL ? json::Value("-inf") : number;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

int64_t AttentionMoves::pickLength(int64_t bound) {
  if (random.below(60) == 0)
    return 0;
  for (int tries = 0; tries < 8; ++tries)
    if (int64_t length = random.pick({1,   1,   2,   5,   8,   17,  31,  32,
                                      33,  50,  63,  64,  65,  100, 127, 128,
                                      129, 197, 255, 256, 257, 385, 700});
        length <= bound)
      return length;
  return 1;
}

void AttentionMoves::openSize(const std::string &name, int64_t &size) {
  model.hints[name] = name == "batch" ? random.pick({1, 8, 100})
                                      : random.pick({1, 8, 100, 2048});
  size = leaveOpen(name, size);
}

void AttentionMoves::chooseSizes(bool isProjected) {
  type =
      random.percent(65) ? DType::F32 : random.pick({DType::F16, DType::BF16});
  hasHeads = isProjected || random.percent(80);
  batch.assign(isProjected ? 1 : random.pick({0, 1, 1, 1, 1, 1, 1, 2}), 1);
  for (int64_t &size : batch)
    size = random.pick({1, 1, 2, 2, 3});
  sharedHeads = hasHeads ? random.pick({1, 1, 2, 2, 3}) : 1;
  heads = sharedHeads * (hasHeads ? random.pick({1, 1, 1, 2, 4}) : 1);
  depth = random.percent(85) ? random.pick({16, 32, 32, 48, 64, 64, 64, 80, 96,
                                            128, 128, 192, 256})
                             : random.pick({1, 7, 8, 20, 33, 40, 72, 100, 264});
  valueDepth = isProjected || random.percent(85)
                   ? depth
                   : random.pick({5, 16, 24, 64, 128});

  int64_t room = 2 * maxElements / (heads * multiplySizes(batch));
  isSelf = random.percent(55);
  queries = pickLength(isSelf ? std::llround(std::sqrt(room)) : room / depth);
  keys = isSelf ? queries : pickLength(room / std::max(queries, depth));

  model.hints.clear();
  if (!batch.empty() && random.percent(25))
    openSize("batch", batch.front());
  if (random.percent(20)) {
    openSize("tokens", queries);
    keys = isSelf ? queries : keys;
  }
  if (!isSelf && random.percent(30))
    openSize("keys", keys);
}

Shape AttentionMoves::withBatch(ArrayRef<int64_t> sizes) const {
  Shape shape = batch;
  llvm::append_range(shape, sizes);
  return shape;
}

Shape AttentionMoves::getScoreShape() const {
  return hasHeads ? withBatch({heads, queries, keys})
                  : withBatch({queries, keys});
}

//===----------------------------------------------------------------------===//
// Queries, keys and values
//===----------------------------------------------------------------------===//

void AttentionMoves::declareOperands() {
  using enum Data;
  using Kinds = std::array<Data, 3>;
  Kinds kinds =
      random.percent(50)
          ? Kinds{Plain, Plain, Plain}
          : random.pick<Kinds>({{OutlierColumns, Plain, OutlierColumns},
                                {Plain, OutlierColumns, Plain},
                                {Units, InverseUnits, Units},
                                {Positive, Sink, FaintFirstRow},
                                {Positive, Sink, FaintFirstRow},
                                {Tiny, Plain, SmallOffset},
                                {Plain, Tiny, Tiny},
                                {Plain, NotFiniteLastRow, Plain},
                                {Plain, Plain, NotFiniteLastRow}});
  // These kinds of data count tokens along the last dimension but one.
  bool areTokensFirst = hasHeads && kinds[1] != Sink && random.percent(35);
  auto declareOne = [&](int64_t count, int64_t length, int64_t size,
                        Data data) {
    Shape shape = !hasHeads        ? withBatch({length, size})
                  : areTokensFirst ? withBatch({length, count, size})
                                   : withBatch({count, length, size});
    // The batch may share its keys and values, and those may be learned.
    bool isQuery = nodes.empty();
    if (!isQuery && !batch.empty() && random.percent(6))
      shape.front() = 1;
    bool isParam = !isQuery && random.percent(4) &&
                   llvm::all_of(shape, [](int64_t each) { return each >= 0; });
    return nodes.emplace_back(
        Node{declare(shape, type, isParam, data), shape, type});
  };
  query = declareOne(heads, queries, depth, kinds[0]);
  key = declareOne(sharedHeads, keys, depth, kinds[1]);
  value = declareOne(sharedHeads, keys, valueDepth, kinds[2]);
  if (areTokensFirst)
    for (Node *operand : {&query, &key, &value})
      *operand = apply(*operand, "transpose", {{"dim0", -3}, {"dim1", -2}});
}

auto AttentionMoves::project(const Node &input, int64_t width) -> Node {
  current = input;
  json::Object arguments{{"weight", declareLike({width, input.getWidth()})}};
  if (random.percent(65))
    arguments["bias"] = declareLike(width);
  add("linear", std::move(arguments));
  return current;
}

auto AttentionMoves::splitHeads(const Node &input, int64_t length,
                                int64_t count, int64_t size) -> Node {
  apply(input, "reshape",
        {{"shape", nameSizes(withBatch({length, count, size}))}});
  return apply(current, "transpose", {{"dim0", 1}, {"dim1", 2}});
}

/// A rotary embedding, with the halves of a head as its pairs. It may follow a
/// norm, and be in f32.
auto AttentionMoves::rotate(Node input, int64_t length) -> Node {
  if (random.percent(35))
    input = apply(input, random.pick<StringRef>({"layer_norm", "rms_norm"}),
                  {{"normalized_shape", nameSizes(depth)},
                   {"weight", declareLike(depth)}});
  DType own = input.type;
  if (random.percent(35))
    input = apply(input, "to", {{"dtype", "f32"}});
  add("arange", {{"end", nameSize(depth / 2)}});
  add("mul", {{"other", -0.3}});
  Node rates = apply(current, "exp");
  Node half = apply(makePositions(length, 1), "mul", {{"other", rates.name}});
  add("cat", {{"tensors", json::Array{half.name, half.name}}, {"dim", -1}});
  Node angles = current;
  auto scale = [&](const Node &factor, StringRef function) {
    Node table =
        apply(apply(angles, function), "to", {{"dtype", getName(input.type)}});
    return apply(factor, "mul", {{"other", table.name}});
  };
  auto slice = [&](int64_t start) {
    return apply(input, "narrow",
                 {{"dim", -1}, {"start", start}, {"length", depth / 2}});
  };
  Node low = slice(0), high = apply(slice(depth / 2), "neg");
  add("cat", {{"tensors", json::Array{high.name, low.name}}, {"dim", -1}});
  Node turned = scale(Node(current), "sin");
  Node sum = apply(scale(input, "cos"), "add", {{"other", turned.name}});
  return sum.type == own ? sum : apply(sum, "to", {{"dtype", getName(own)}});
}

void AttentionMoves::projectOperands() {
  int64_t width = random.pick({16, 40, 64, 96});
  auto declareTokens = [&](int64_t length) {
    Shape shape = withBatch({length, width});
    Data data = random.pick({Data::Plain, Data::Plain, Data::OutlierColumns});
    return nodes.emplace_back(
        Node{declare(shape, type, false, data), shape, type});
  };
  Node tokens = declareTokens(queries);
  Node memory = isSelf ? tokens : declareTokens(keys);
  if (random.percent(60)) {
    current = tokens;
    add(random.pick<StringRef>({"layer_norm", "rms_norm"}),
        {{"normalized_shape", nameSizes(width)},
         {"weight", declareLike(width)}});
    tokens = current;
    memory = isSelf ? tokens : memory;
  }

  std::array operands{&query, &key, &value};
  if (isSelf && heads == sharedHeads && random.percent(30)) {
    apply(project(tokens, 3 * heads * depth), "reshape",
          {{"shape", nameSizes(withBatch({queries, 3, heads, depth}))}});
    Node all =
        apply(current, "permute", {{"dims", json::Array{2, 0, 3, 1, 4}}});
    for (auto [index, operand] : llvm::enumerate(operands))
      *operand = apply(
          apply(all, "narrow", {{"dim", 0}, {"start", index}, {"length", 1}}),
          "squeeze", {{"dim", 0}});
  } else {
    bool isMerged = isSelf && random.percent(60);
    Node all =
        isMerged ? project(tokens, (heads + 2 * sharedHeads) * depth) : Node();
    int64_t start = 0;
    for (Node *operand : operands) {
      bool isQuery = operand == &query;
      int64_t count = isQuery ? heads : sharedHeads;
      Node part =
          isMerged
              ? apply(
                    all, "narrow",
                    {{"dim", -1}, {"start", start}, {"length", count * depth}})
              : project(isQuery ? tokens : memory, count * depth);
      *operand = splitHeads(part, isQuery ? queries : keys, count, depth);
      start += count * depth;
    }
  }
  if (depth % 2 == 0 && random.percent(25)) {
    query = rotate(query, queries);
    key = rotate(key, keys);
  }
}

auto AttentionMoves::repeatHeads(const Node &input) -> Node {
  if (heads == sharedHeads || isRefused ||
      (sharedHeads == 1 && random.percent(50)))
    return input;
  Shape shape = input.shape;
  shape.insert(shape.end() - 2, heads / sharedHeads);
  apply(apply(input, "unsqueeze", {{"dim", -3}}), "expand",
        {{"size", nameSizes(shape)}});
  return apply(current, "flatten", {{"start_dim", -4}, {"end_dim", -3}});
}

//===----------------------------------------------------------------------===//
// From scores to results
//===----------------------------------------------------------------------===//

double AttentionMoves::pickHidden() {
  if (random.percent(55))
    return -HUGE_VAL;
  if (type == DType::F16)
    return random.pick({-65504.0, -1e4});
  return random.pick<double>(
      {type == DType::F32 ? -FLT_MAX : -0x1.fep127, -1e9, -1e4});
}

auto AttentionMoves::makeAdditiveMask(ArrayRef<int64_t> shape, DType maskType)
    -> Node {
  double hidden = pickHidden();
  if (random.percent(40)) {
    Node mask = declareMask(shape, maskType);
    model.tensors.back().hidden = hidden;
    return mask;
  }
  Node keep = makeMask(shape);
  if (std::isfinite(hidden) && random.percent(40)) {
    Node ones = apply(keep, "to", {{"dtype", getName(maskType)}});
    add("sub", {{"input", 1}, {"other", ones.name}});
    return apply(current, "mul", {{"other", hidden}});
  }
  add("where",
      {{"condition", keep.name}, {"input", 0.5}, {"other", spell(hidden)}});
  return apply(current, "to", {{"dtype", getName(maskType)}});
}

void AttentionMoves::addOperator() {
  bool isGrouped = heads != sharedHeads && random.percent(65);
  json::Object arguments{
      {"key", (isGrouped ? key : repeatHeads(key)).name},
      {"value", (isGrouped ? value : repeatHeads(value)).name},
      {"enable_gqa", isGrouped}};
  Shape shape = getScoreShape();
  int64_t choice = random.below(100);
  if (choice < 30)
    arguments["attn_mask"] = makeMask(shape).name;
  else if (choice < 45)
    arguments["attn_mask"] = makeAdditiveMask(shape, type).name;
  else if (choice < 52)
    arguments["attn_mask"] = declare(ArrayRef(shape).take_back(3), type, false);
  if (random.percent(choice < 52 ? 8 : 55))
    arguments["is_causal"] = true;
  // The larger ones make peaked scores.
  if (random.percent(30))
    arguments["scale"] = random.pick({1.0, 3.0, 0.1, -0.2});
  current = query;
  add("scaled_dot_product_attention", std::move(arguments));
}

/// Sometimes as `bmm` spells it, with one dimension for all matrices.
auto AttentionMoves::multiply(const Node &lhs, const Node &rhs) -> Node {
  ArrayRef<int64_t> leading = ArrayRef(lhs.shape).drop_back(isRefused ? 0 : 2);
  if (isRefused || leading.size() < 2 ||
      leading != ArrayRef(rhs.shape).drop_back(2) || random.percent(75))
    return apply(lhs, "matmul", {{"other", rhs.name}});
  Shape shape = lhs.shape;
  shape.back() = rhs.shape.back();
  Node flat = apply(rhs, "flatten", {{"end_dim", -3}});
  apply(apply(lhs, "flatten", {{"end_dim", -3}}), "matmul",
        {{"other", flat.name}});
  return apply(current, "reshape", {{"shape", nameSizes(shape)}});
}

void AttentionMoves::changeScores() {
  Node scores = current;
  Shape shape = getScoreShape();
  Shape perHead(hasHeads ? 3 : 0, 1);
  if (hasHeads)
    perHead.front() = heads;
  switch (random.below(10)) {
  case 0:
    return add("add",
               {{"other",
                 declareLike(ArrayRef(shape).take_back(1 + random.below(4)))}});
  case 1: {
    double cap = random.pick({2.0, 30.0});
    add("div", {{"other", cap}});
    add("tanh");
    return add("mul", {{"other", cap}});
  }
  case 2:
    return add("mul", {{"other", declareLike(perHead, Data::Positive)}});
  case 3: {
    std::string slopes = declareLike(perHead, Data::Positive);
    Node bias =
        apply(apply(makeDistances(shape), "abs"), "mul", {{"other", slopes}});
    apply(scores, "sub", {{"other", bias.name}});
    return;
  }
  case 4:
  case 5:
  case 6: {
    Node mask = makeAdditiveMask(shape, scores.type);
    apply(scores, "add", {{"other", mask.name}});
    return;
  }
  default: {
    Node keep = makeMask(shape);
    addFill(scores, keep, spell(pickHidden()));
  }
  }
}

void AttentionMoves::addSoftmax() {
  if (random.percent(75))
    return add(random.percent(80) ? "softmax" : "_safe_softmax", {{"dim", -1}});
  if (random.percent(15)) {
    add("log_softmax", {{"dim", -1}});
    return add("exp");
  }
  Node scores = current;
  bool takesTotal = random.percent(25);
  Node shift = apply(scores, takesTotal ? "logsumexp" : "amax",
                     {{"dim", -1}, {"keepdim", true}});
  apply(scores, "sub", {{"other", shift.name}});
  if (!takesTotal && random.percent(30))
    return add("softmax", {{"dim", -1}});
  Node terms = apply(current, "exp");
  if (takesTotal)
    return;
  Node total = apply(terms, "sum", {{"dim", -1}, {"keepdim", true}});
  apply(terms, "div", {{"other", total.name}});
}

void AttentionMoves::addLookalike() {
  Node scores = current;
  switch (random.below(7)) {
  case 0:
    return add("softmax", {{"dim", random.pick({-2, 0})}});
  case 1:
    return add(random.pick<StringRef>({"sigmoid", "relu", "exp"}));
  case 2:
    // Queries meet each other.
    add("mean", {{"dim", -2}, {"keepdim", true}});
    apply(scores, "sub", {{"other", current.name}});
    return addSoftmax();
  case 3: {
    addSoftmax();
    Node weights = current;
    return addFill(weights, makeMask(getScoreShape()), 0);
  }
  case 4:
    // The weights have another use, and so become an output.
    addSoftmax();
    scores = current;
    add("amax", {{"dim", -2}});
    current = scores;
    return;
  case 5:
    addSoftmax();
    return add("transpose", {{"dim0", -1}, {"dim1", -2}});
  default:
    // Heads meet each other.
    addSoftmax();
    add("transpose", {{"dim0", -1}, {"dim1", -3}});
    project(Node(current), heads);
    add("transpose", {{"dim0", -1}, {"dim1", -3}});
  }
}

void AttentionMoves::addWrittenOut() {
  double scale =
      random.percent(75) ? 1 / std::sqrt(depth) : random.pick({1.0, 3.0});
  bool scalesFirst = random.percent(25);
  Node lhs = scalesFirst ? apply(query, "mul", {{"other", scale}}) : query;
  multiply(lhs,
           apply(repeatHeads(key), "transpose", {{"dim0", -1}, {"dim1", -2}}));
  if (!scalesFirst && random.percent(50))
    add("mul", {{"other", scale}});
  else if (!scalesFirst)
    add("div", {{"other", 1 / scale}});
  for (int64_t changes = random.pick({0, 1, 1, 1, 2, 3}); changes > 0;
       --changes)
    changeScores();
  if (type != DType::F32 && random.percent(50))
    add("to", {{"dtype", "f32"}});
  if (random.percent(15)) {
    addLookalike();
  } else if (random.percent(10)) {
    Node scores = current, mask = makeMask(getScoreShape());
    apply(scores, "masked_fill",
          {{"mask", mask.name}, {"value", random.pick({-0x1.fep127, -30.0})}});
    add("softmax", {{"dim", -1}});
    add("masked_fill", {{"mask", mask.name}, {"value", 0}});
  } else {
    addSoftmax();
  }
  add("to", {{"dtype", getName(type)}});
  if (random.percent(15))
    add("dropout");
  Node weights = current;
  multiply(weights, repeatHeads(value));
}

void AttentionMoves::joinHeads() {
  if (hasHeads) {
    add("transpose", {{"dim0", -3}, {"dim1", -2}});
    add("flatten", {{"start_dim", -2}});
  }
  if (random.percent(20))
    return;
  Node first = nodes.front();
  project(Node(current), first.getWidth());
  if (current.shape == first.shape && random.percent(60))
    add("add", {{"other", first.name}});
}

void AttentionMoves::addAttention() {
  bool isProjected = random.percent(35);
  chooseSizes(isProjected);
  if (isProjected)
    projectOperands();
  else
    declareOperands();
  if (random.percent(45))
    addOperator();
  else
    addWrittenOut();
  if (random.percent(isProjected ? 85 : 25))
    joinHeads();
}
