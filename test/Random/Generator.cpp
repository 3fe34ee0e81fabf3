//===- Generator.cpp - Random valid models --------------------------------===//

#include "AttentionMoves.h"
#include "WindowMoves.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Transforms/Passes.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::test;
namespace json = llvm::json;

namespace {

class Generator : WindowMoves, AttentionMoves {
public:
  Generator(uint64_t seed, MLIRContext &context)
      : CaseBuilder(seed, context), WindowMoves(seed, context),
        AttentionMoves(seed, context) {
    context.loadDialect<FuserDialect>();
    for (const ScalarFunction *function : getScalarFunctions(context))
      if (function->inPyTorch &&
          llvm::none_of(
              function->operands.drop_front(), [](const auto &operand) {
                return operand.kind == ScalarFunction::Operand::Tensor;
              }))
        functions.push_back(function);
  }

  Case generate(Family family) {
    chooseOptions();
    if (family == Family::Convolution)
      addOpsOnImages();
    else if (family == Family::Attention)
      addOpsAroundAttention();
    else
      addOpsOnRows();
    chooseOutputs(family);
    // Few multiprocessors give a small model the schedules of a large one.
    if (random.percent(50))
      model.target.multiprocessors = random.pick({1, 2, 3, 4, 8});
    model.target.avoidsLibrary = random.percent(50);
    return model;
  }

private:
  using Move = void (Generator::*)();

  void attempt(Move move) {
    made += CaseBuilder::attempt([&] { (this->*move)(); });
  }

  void addOpsOnRows() {
    declareInput();
    int64_t moves = 1 + random.below(random.percent(80) ? 7 : 14);
    if (random.percent(20))
      attempt(random.pick(
          {&Generator::addCentringLayer, &Generator::addErrorOfTargets,
           &Generator::addLogOfBands, &Generator::addInfiniteOperand,
           &Generator::addZeroDivisor}));
    if (random.percent(8))
      attempt(&Generator::addAffine);
    if (random.percent(50))
      attempt(&Generator::addLinear);
    else if (random.percent(10))
      attempt(&Generator::addPoolOverRows);
    for (int64_t tries = 0; tries < 3 * moves && made < moves; ++tries) {
      if (random.percent(12))
        current = random.pickFrom(nodes);
      attempt(pickMove());
    }
  }

  void addOpsOnImages() {
    declareImage();
    if (random.percent(20))
      attempt(random.pick<Move>({&Generator::addImageOp, &Generator::addAffine,
                                 &Generator::addFunction}));
    size_t first = addFirstConvolution();
    if (random.percent(35))
      attempt(&Generator::addCollapsingOp);
    bool hasEpilogue = random.percent(60);
    if (hasEpilogue)
      addImageEpilogue();
    made = 0;
    int64_t moves = random.below(hasEpilogue ? 3 : 7);
    for (int64_t tries = 0; tries < 3 * moves && made < moves; ++tries) {
      if (random.percent(12))
        current = random.pickFrom(ArrayRef(nodes).drop_front(first));
      attempt(
          random.percent(50) ? &Generator::addImageOp
          : random.percent(25)
              ? pickMove()
              : random.pick({&Generator::addFunction, &Generator::addFunction,
                             &Generator::addAffine, &Generator::addNorm,
                             &Generator::addNorm, &Generator::addRunningNorm,
                             &Generator::addResidual}));
    }
    if (random.percent(20))
      attempt(&Generator::moveChannelsLast);
  }

  void addOpsAroundAttention() {
    maxElements = std::min<int64_t>(4 * maxElements, 1 << 17);
    while (!made)
      attempt(&Generator::addAttention);
    if (random.percent(25))
      attempt(pickMove());
  }

  /// What the rules and a convolution's own kernel take in: one or two
  /// reductions, among elementwise ops.
  void addImageEpilogue() {
    for (int64_t left = random.pick({1, 1, 2}); left > 0; --left) {
      for (int64_t steps = random.below(4); steps > 0; --steps)
        attempt(random.pick<Move>(
            {&Generator::addFunction, &Generator::addActivation,
             &Generator::addActivation, &Generator::addChannelAffine,
             &Generator::addChannelAffine, &Generator::addAffine,
             &Generator::addRunningNorm}));
      attempt(random.percent(25) ? &Generator::addNorm
                                 : &Generator::addImageReduction);
    }
  }

  //===--------------------------------------------------------------------===//
  // The frame of a case
  //===--------------------------------------------------------------------===//

  void chooseOptions() {
    model.target.arch = random.percent(85) ? 90 : 80;
    model.target.precision =
        random.percent(70) ? Precision::Fp32
                           : random.pick({Precision::Tf32, Precision::Ieee});
    model.target.convolutionPrecision = model.target.precision;
    if (random.percent(20))
      model.hints["batch"] = random.pick({1, 8, 100, 2048});
    if (random.percent(8))
      model.disabledRules = {"all"};
    else if (std::vector<std::string> rules = getRuleNames();
             random.percent(8) && !rules.empty())
      model.disabledRules = {random.pickFrom(rules)};
    maxElements = random.percent(70)   ? 1 << 12
                  : random.percent(90) ? 1 << 16
                                       : 1 << 19;
    oddDataPercent = random.percent(60) ? 0 : 25;
    isMostlyLinear = random.percent(50);
  }

  /// Returns 0, 1, a prime or a size at the edge of a tile, of at most `bound`.
  int64_t pickSize(int64_t bound) {
    if (random.below(150) == 0)
      return 0;
    for (int tries = 0; tries < 8; ++tries) {
      int64_t size =
          random.percent(90)
              ? random.pick({1,   2,   3,   4,   5,   7,   8,   9,   12, 13,
                             16,  24,  31,  32,  33,  48,  63,  64,  65, 96,
                             127, 128, 129, 192, 255, 256, 257, 264, 384})
              : random.pick({512, 768, 1021, 1024, 2049, 4096, 8200, 16384,
                             40009, 70000});
      if (size <= bound &&
          (size * 24 > std::min<int64_t>(bound, 400) || random.percent(40)))
        return size;
    }
    return 1;
  }

  void declareInput() {
    int64_t rank = random.pick({1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4});
    Shape shape(rank);
    int64_t room = maxElements;
    for (int64_t dim = rank - 1; dim >= 0; --dim) {
      shape[dim] =
          pickSize(dim == rank - 1 && random.percent(90) ? room / 32
                   : dim > 0 && dim < rank - 1 ? std::min<int64_t>(room, 9)
                                               : room);
      // Products over very few and very many terms have kernels of their own.
      if (dim == rank - 1 && random.percent(8))
        shape[dim] = maxElements >= 1 << 16 ? random.pick({4096, 8200})
                                            : 1 + random.below(8);
      room /= std::max<int64_t>(shape[dim], 1);
    }
    model.sizes["batch"] = shape[0];
    if (!model.hints.empty())
      shape[0] = leaveOpen("batch", shape[0]);
    if (!model.hints.empty() && rank > 1 &&
        random.percent(rank > 2 ? 90 : 40)) {
      model.hints["tokens"] = random.pick({1, 8, 100, 2048, 70000});
      // Together the hints must stay within a model's limits.
      if (model.hints["tokens"] > 2048)
        model.hints["batch"] = std::min<int64_t>(model.hints["batch"], 8);
      shape[1] = leaveOpen("tokens", shape[1]);
      if (rank == 2 && random.percent(60))
        shape.push_back(pickSize(8 * room));
    }
    DType type = random.percent(75) ? DType::F32
                                    : random.pick({DType::F16, DType::BF16});
    current = {declare(shape, type, false), shape, type};
    nodes = {current};
  }

  void chooseOutputs(Family family) {
    std::string steps = model.getText();
    // An output keeps attention apart, and a long model has many chances.
    int64_t rarity = family == Family::Attention ? 1 : 5;
    model.outputs = {nodes.back().name};
    for (const Node &node : ArrayRef(nodes).drop_back()) {
      bool isUsed = StringRef(steps).count("\"" + node.name + "\"") > 1;
      if (random.percent(isUsed ? rarity : family != Family::Any ? 100 : 85))
        model.outputs.push_back(node.name);
    }
    for (const Node &mask : masks)
      if (random.percent(rarity))
        model.outputs.push_back(mask.name);
  }

  Move pickMove() {
    // The first group keeps a map linear, which is where most rules fire.
    if (random.percent(isMostlyLinear ? 85 : 35))
      return random.pick(
          {&Generator::addLinear, &Generator::addLinear, &Generator::addLinear,
           &Generator::addAffine, &Generator::addAffine, &Generator::addAffine,
           &Generator::addLinearReduction, &Generator::addLinearReduction,
           &Generator::addSibling, &Generator::addResidual, &Generator::addView,
           &Generator::addRunningNorm, &Generator::addMatmul,
           &Generator::addFork, &Generator::addHalves});
    return random.pick<Move>(
        {&Generator::addFunction, &Generator::addFunction,
         &Generator::addFunction, &Generator::addFunction,
         &Generator::addBinary, &Generator::addBinary, &Generator::addReduction,
         &Generator::addReduction, &Generator::addNorm, &Generator::addNorm,
         &Generator::addPool, &Generator::addView, &Generator::addSpelledNorm,
         &Generator::addOddity, &Generator::addMaskOp, &Generator::addIndexOp});
  }

  //===--------------------------------------------------------------------===//
  // Choices
  //===--------------------------------------------------------------------===//

  double pickNumber() {
    if (random.percent(oddDataPercent / 2))
      return random.pick({0.0, 1e-7, 1e7, -1000.0});
    return random.pick({1.0, -1.0, 2.0, 0.5, 0.1, -0.3, 1.5, 3.0, 0.125, 10.0});
  }

  int64_t pickDim() {
    int64_t rank = std::max<int64_t>(current.getRank(), 1);
    return (random.percent(55) ? rank - 1 : random.below(rank)) -
           (random.percent(50) ? rank : 0);
  }

  int64_t getSize(int64_t dim) const {
    return current.shape.empty()
               ? 1
               : current.shape[dim < 0 ? dim + current.getRank() : dim];
  }

  int64_t pickWidth() {
    int64_t rows = 1;
    for (int64_t size :
         ArrayRef(current.shape).drop_back(!current.shape.empty()))
      rows *= getValue(size);
    return random.percent(25)
               ? current.getWidth()
               : pickSize(2 * maxElements /
                          std::max<int64_t>({rows, current.getWidth() / 8, 1}));
  }

  /// Returns a shape that broadcasts with the current one, and may widen it.
  Shape pickBroadcastShape() {
    if (random.percent(60))
      return {current.getWidth()};
    Shape shape(
        ArrayRef(current.shape).take_back(random.below(current.getRank() + 1)));
    for (int64_t &size : shape)
      size = size == 1 && random.percent(40) ? pickSize(40)
             : random.percent(35)            ? 1
                                             : size;
    if (std::ssize(shape) == current.getRank() && random.percent(15))
      shape.insert(shape.begin(), pickSize(3));
    return shape;
  }

  json::Object pickReductionKeys() {
    json::Object keys{{"dim", pickDim()}, {"keepdim", random.percent(60)}};
    if (random.percent(15))
      keys["dim"] =
          json::Array{keys["dim"], random.below(current.getRank() + 1)};
    return keys;
  }

  /// Puts `other` on either side.
  void addTwoSided(StringRef op, json::Value other, int64_t swapPercent) {
    if (random.percent(swapPercent))
      return add(op, {{"input", std::move(other)}, {"other", current.name}});
    add(op, {{"other", std::move(other)}});
  }

  //===--------------------------------------------------------------------===//
  // Linear maps
  //===--------------------------------------------------------------------===//

  void addLinearOfWidth(int64_t width) {
    productInputs.push_back(current.name);
    json::Object keys{{"weight", declareLike({width, current.getWidth()})}};
    if (random.percent(65))
      keys["bias"] = declareLike(width);
    add("linear", std::move(keys));
  }

  void addLinear() { addLinearOfWidth(pickWidth()); }

  void addMatmul() {
    Shape shape = {current.getWidth(), pickWidth()};
    switch (random.below(7)) {
    case 0:
      return add("matmul", {{"other", declareLike(current.getWidth())}});
    case 1: {
      shape.insert(shape.begin(),
                   current.getRank() > 2 ? getSize(-3) : pickSize(3));
      return add("matmul",
                 {{"other", declare(shape, current.type, random.percent(40))}});
    }
    case 2: {
      std::string left = current.name;
      add("transpose", {{"dim0", -1}, {"dim1", -2}});
      return add("matmul", {{"input", left}, {"other", current.name}});
    }
    case 3: {
      shape = {pickSize(70), getSize(current.getRank() > 1 ? -2 : 0)};
      return add("matmul",
                 {{"input", declareLike(shape)}, {"other", current.name}});
    }
    case 4:
      // The product, spelled out.
      shape.back() = pickSize(12);
      add("unsqueeze", {{"dim", -1}});
      addTwoSided("mul", declareLike(shape), 30);
      return add(random.pick<StringRef>({"sum", "mean"}), {{"dim", -2}});
    default:
      return add("matmul", {{"other", declareLike(shape)}});
    }
  }

  void addAffine() {
    StringRef op = random.pick<StringRef>(
        {"add", "sub", "mul", "div", "add", "sub", "mul", "neg"});
    if (op == "neg")
      return add(op);
    Data data = op == "div" ? Data::Positive : Data::Plain;
    // Taking an offset out is where a careless fold loses digits.
    if (op == "sub" && current.name == "x0" && random.percent(50)) {
      model.tensors.front().data = Data::Offset;
      data = Data::Offset;
    }
    json::Value other = data != Data::Offset && random.percent(45)
                            ? json::Value(pickNumber())
                            : declareLike(pickBroadcastShape(), data);
    addTwoSided(op, std::move(other), op == "div" ? 4 : 20);
  }

  void addLinearReduction() {
    if (random.percent(20))
      return addPoolOf("avg_pool1d");
    if (random.percent(20))
      return addNarrow();
    add(random.pick<StringRef>({"sum", "mean"}), pickReductionKeys());
  }

  /// Two linear maps of one product.
  void addFork() {
    addLinear();
    Node product = current;
    for (int branch = 0; branch < 2; ++branch) {
      current = product;
      if (random.percent(40))
        addAffine();
      if (random.percent(70))
        addLinearReduction();
      else
        addLinear();
    }
  }

  /// Another product of a tensor that has one: beside it, added to it or gating
  /// it, and perhaps of low rank.
  void addSibling() {
    Node first = current;
    std::string source =
        productInputs.empty() ? "x0" : random.pickFrom(productInputs);
    const Node *found = llvm::find_if(
        nodes, [&](const Node &node) { return node.name == source; });
    current = found == nodes.end() ? nodes.front() : *found;
    if (random.percent(30))
      addLinearOfWidth(pickSize(9));
    addLinearOfWidth(random.percent(75) ? first.getWidth() : pickWidth());
    if (random.percent(30))
      addAffine();
    if (broadcastShapes(first.shape, current.shape) && random.percent(75))
      addTwoSided(random.pick<StringRef>({"add", "add", "sub", "mul"}),
                  first.name, 50);
  }

  /// The halves of a product, as a gate and its value or ahead of other layers.
  void addHalves() {
    int64_t half = random.pick({8, 24, 32, 64});
    addLinearOfWidth(2 * half);
    if (random.percent(40))
      addAffine();
    if (random.percent(60)) {
      Shape shape = current.shape;
      shape.insert(shape.end() - 1, 1);
      add("reshape", {{"shape", nameSizes(shape)}});
    }
    Node whole = current;
    bool isGate = random.percent(50);
    json::Array parts;
    for (int64_t start : {int64_t{0}, half}) {
      apply(whole, "narrow", {{"dim", -1}, {"start", start}, {"length", half}});
      if (random.percent(60))
        isGate ? addActivation() : addLinearOfWidth(half);
      parts.push_back(current.name);
    }
    isGate ? add("mul", {{"other", parts.front()}})
           : add("cat", {{"tensors", std::move(parts)}, {"dim", pickDim()}});
  }

  void addBranch(StringRef op) {
    SmallVector<std::string> names;
    for (const Node &node : nodes)
      if (broadcastShapes(node.shape, current.shape) &&
          (node.name != current.name || random.percent(15)))
        names.push_back(node.name);
    addTwoSided(op,
                names.empty() || random.percent(15)
                    ? declare(current.shape, current.type, false)
                    : random.pickFrom(names),
                40);
  }

  void addResidual() {
    addBranch(random.pick<StringRef>({"add", "add", "sub"}));
  }

  void addAffineKeys(json::Object &keys, ArrayRef<int64_t> shape,
                     bool takesBias) {
    if (random.percent(65))
      keys["weight"] = declareLike(shape);
    if (takesBias && random.percent(65))
      keys["bias"] = declareLike(shape);
    if (random.percent(20))
      keys["eps"] = random.pick({1e-12, 1e-3, 0.5});
  }

  void addRunningNorm() {
    int64_t channels = current.getRank() > 1 ? getSize(1) : 1;
    json::Object keys{{"running_mean", declareLike(channels)},
                      {"running_var", declareLike(channels, Data::Positive)}};
    addAffineKeys(keys, channels, true);
    add("batch_norm", std::move(keys));
  }

  //===--------------------------------------------------------------------===//
  // Data that products and their rules can get wrong. Each starts at the input.
  //===--------------------------------------------------------------------===//

  void addLinearWith(Data weight) {
    productInputs.push_back(current.name);
    add("linear",
        {{"weight", declareLike({pickWidth(), current.getWidth()}, weight)}});
  }

  /// A map that can collapse or merge into the product before it.
  void addCollapsingMap() {
    Move move = random.pick({&Generator::addLinearReduction,
                             &Generator::addLinearReduction,
                             &Generator::addLinear, &Generator::addSibling});
    (this->*move)();
  }

  /// Makes infinities finite, so that a NaN in their place shows.
  void addSaturation() {
    if (random.percent(50))
      addCollapsingMap();
    if (random.percent(50))
      return add("clamp", {{"min", -5}, {"max", 5}});
    add(random.pick<StringRef>({"tanh", "sigmoid"}));
  }

  void addCentringLayer() {
    model.tensors.front().data = Data::SmallOffset;
    addLinearWith(random.pick({Data::Plain, Data::Positive, Data::Banded}));
    if (isRefused)
      return;
    model.ops.back()["bias"] = declareFollowing(current.getWidth(), true,
                                                Data::Centring, current.name);
    addCollapsingMap();
  }

  void addErrorOfTargets() {
    model.tensors.front().data = random.pick({Data::Plain, Data::Positive});
    addLinearWith(random.pick({Data::Plain, Data::Positive}));
    addTwoSided(
        "sub", declareFollowing(current.shape, false, Data::Near, current.name),
        30);
    addCollapsingMap();
  }

  void addLogOfBands() {
    if (random.percent(50)) {
      model.tensors.front().data = Data::Spread;
    } else {
      add("mul", {{"other", current.type == DType::F16 ? 4 : 30}});
      add("softmax", {{"dim", -1}});
    }
    addLinearWith(Data::Banded);
    add("log");
  }

  void addInfiniteOperand() {
    switch (random.below(4)) {
    case 0:
      model.tensors.front().data = Data::FewZeros;
      add("log");
      addLinearWith(random.pick({Data::Plain, Data::Positive}));
      break;
    case 1:
      model.tensors.front().data = Data::OneInfinity;
      addLinearWith(random.pick({Data::Plain, Data::Positive}));
      break;
    case 2:
      if (random.percent(60))
        addLinear();
      addLinearWith(Data::OneInfinity);
      break;
    default:
      addLinear();
      add(random.pick<StringRef>({"add", "mul"}),
          {{"other", declareLike(pickBroadcastShape(), Data::OneInfinity)}});
    }
    addSaturation();
  }

  void addZeroDivisor() {
    bool followsProduct = random.percent(75);
    if (followsProduct)
      addLinear();
    add("div", {{"other", declareLike(pickBroadcastShape(), Data::FewZeros)}});
    if (!followsProduct)
      addLinear();
    addSaturation();
  }

  //===--------------------------------------------------------------------===//
  // Shapes
  //===--------------------------------------------------------------------===//

  void addNarrow() {
    int64_t dim = pickDim(), size = std::max<int64_t>(getSize(dim), 1);
    int64_t length =
        random.percent(50) ? pickDivisor(size) : 1 + random.below(size);
    int64_t start = random.percent(50) ? random.below(size / length) * length
                                       : random.below(size - length + 1);
    add("narrow",
        {{"dim", dim}, {"start", start}, {"length", nameSize(length)}});
  }

  void addReshape() {
    int64_t dim = random.below(std::max<int64_t>(current.getRank(), 1));
    json::Array shape;
    if (model.hints.contains("tokens") && random.percent(40)) {
      shape = json::Array{"batch", "tokens", -1};
      for (int64_t last : {1, 2})
        std::swap(shape[last], shape[random.below(last + 1)]);
      return add("reshape", {{"shape", std::move(shape)}});
    }
    if (random.percent(25))
      return add(
          "reshape",
          {{"shape",
            json::Array{-1, nameSize(pickDivisor(current.getWidth()))}}});
    for (auto [index, size] : llvm::enumerate(current.shape)) {
      if (static_cast<int64_t>(index) == dim)
        shape.push_back(-1);
      shape.push_back(nameSize(
          static_cast<int64_t>(index) == dim ? pickDivisor(size) : size));
    }
    add("reshape", {{"shape", std::move(shape)}});
  }

  void addView() {
    switch (random.below(9)) {
    case 0:
      return add("transpose", {{"dim0", pickDim()}, {"dim1", 0}});
    case 1: {
      Shape dims;
      for (int64_t dim = 0; dim < current.getRank(); ++dim)
        dims.insert(dims.begin() + random.below(dim + 1), dim);
      return add("permute", {{"dims", json::Array(dims)}});
    }
    case 2:
      return add("squeeze", {{"dim", pickDim()}});
    case 3:
      return add("unsqueeze", {{"dim", pickDim()}});
    case 4:
      return add("flatten",
                 {{"start_dim", random.below(2)}, {"end_dim", pickDim()}});
    case 5:
      return addNarrow();
    case 6:
      return add(random.pick<StringRef>({"clone", "dropout"}));
    default:
      return addReshape();
    }
  }

  //===--------------------------------------------------------------------===//
  // Everything else
  //===--------------------------------------------------------------------===//

  void addFunction() {
    const ScalarFunction *function = random.pickFrom(functions);
    json::Object keys;
    for (const ScalarFunction::Operand &operand :
         function->operands.drop_front())
      if (!operand.defaultValue || random.percent(60))
        keys[operand.name] =
            random.pick({2.0, 3.0, 0.5, -0.5, 1.0, -1.0, 0.2, 0.0});
    if (function->name == "gelu" && random.percent(40))
      keys["approximate"] = "tanh";
    // A result that is all NaN would show little.
    if (llvm::is_contained({"log", "log1p", "sqrt", "rsqrt", "pow"},
                           function->name) &&
        random.percent(85))
      add(random.pick<StringRef>({"abs", "sigmoid", "softplus"}));
    add(function->name, std::move(keys));
    if (random.percent(10))
      add("clamp", {{"min", random.pick({-1.0, 0.0, 0.25})},
                    {"max", random.pick({0.5, 1.0, 6.0})}});
  }

  /// A common one, perhaps spelled out.
  void addActivation() {
    if (random.percent(75))
      return add(random.pick<StringRef>(
          {"relu", "leaky_relu", "tanh", "sigmoid", "hardtanh", "gelu"}));
    std::string input = current.name;
    bool isMish = random.percent(50);
    if (isMish)
      add("softplus");
    add(isMish ? "tanh" : "sigmoid");
    addTwoSided("mul", input, 50);
  }

  void addBinary() {
    StringRef op =
        random.pick<StringRef>({"mul", "mul", "div", "minimum", "maximum"});
    if (random.percent(55))
      return addBranch(op);
    addTwoSided(op,
                random.percent(50) ? json::Value(pickNumber())
                                   : declareLike(pickBroadcastShape()),
                30);
  }

  void addReduction() {
    StringRef op =
        random.pick<StringRef>({"amax", "amin", "logsumexp", "logsumexp", "var",
                                "softmax", "softmax", "log_softmax"});
    json::Object keys = op.ends_with("softmax")
                            ? json::Object{{"dim", pickDim()}}
                            : pickReductionKeys();
    if (op == "var" && random.percent(50))
      keys["correction"] = random.pick({0, 2});
    add(op, std::move(keys));
  }

  /// A product, an activation and a reduction over rows.
  void addPoolOverRows() {
    addLinear();
    addFunction();
    add(random.pick<StringRef>({"sum", "mean", "amax", "amin", "logsumexp"}),
        {{"dim", -2}, {"keepdim", random.percent(50)}});
  }

  void addPoolOf(StringRef op) {
    int64_t size = random.percent(60) ? pickDivisor(current.getWidth())
                                      : 1 + random.below(8);
    json::Object keys{{"kernel_size", nameSize(size)}};
    if (random.percent(30))
      keys["stride"] = 1 + random.below(size + 2);
    if (random.percent(25))
      keys["padding"] = random.below(size / 2 + 1);
    add(op, std::move(keys));
  }

  void addPool() {
    addPoolOf(
        random.pick<StringRef>({"max_pool1d", "max_pool1d", "avg_pool1d"}));
  }

  void addNorm() {
    StringRef op = random.pick<StringRef>(
        {"layer_norm", "layer_norm", "rms_norm", "group_norm", "group_norm",
         "instance_norm", "batch_norm"});
    if (op == "instance_norm" && current.getRank() == 2)
      add("unsqueeze", {{"dim", 1}});
    Shape span = {current.getRank() > 1 ? getSize(1) : 1};
    json::Object keys;
    if (op == "layer_norm" || op == "rms_norm") {
      span.assign(
          ArrayRef(current.shape).take_back(random.percent(85) ? 1 : 2));
      keys["normalized_shape"] = json::Array(llvm::map_to_vector(
          span, [&](int64_t size) { return nameSize(size); }));
    }
    if (op == "group_norm")
      keys["num_groups"] = nameSize(pickDivisor(span.front()));
    if (op == "batch_norm")
      keys["training"] = true;
    addAffineKeys(keys, span, op != "rms_norm");
    add(op, std::move(keys));
  }

  /// A softmax or a norm as a user might spell it.
  void addSpelledNorm() {
    int64_t dim = pickDim();
    bool isSoftmax = random.percent(50);
    std::string input = current.name;
    add(isSoftmax ? "amax" : "mean", {{"dim", dim}, {"keepdim", true}});
    add("sub", {{"input", input}, {"other", current.name}});
    std::string numerator = current.name;
    add(isSoftmax ? "exp" : "square");
    if (isSoftmax)
      numerator = current.name;
    add(isSoftmax ? "sum" : "mean", {{"dim", dim}, {"keepdim", true}});
    if (!isSoftmax) {
      add("add", {{"other", 1e-5}});
      add("sqrt");
    }
    add("div", {{"input", numerator}, {"other", current.name}});
  }

  void addOddity() {
    DType type = random.pick({DType::F32, DType::F16, DType::BF16});
    switch (random.below(5)) {
    case 0:
      return add("to", {{"dtype", getName(type)}});
    case 1:
      return add("mul", {{"other", declare(pickBroadcastShape(), type, true)}});
    case 2: {
      std::string other = random.pickFrom(nodes).name;
      return add("cat", {{"tensors", json::Array{current.name, other}},
                         {"dim", pickDim()}});
    }
    case 3: {
      // Work on a parameter alone.
      const Declaration &tensor =
          model.tensors[random.below(std::ssize(model.tensors))];
      return add("tanh", {{"input", tensor.name}});
    }
    default:
      // The same op again.
      if (model.ops.empty())
        return addFunction();
      json::Object keys = random.pickFrom(model.ops);
      std::string op = keys.getString("op")->str();
      add(op, std::move(keys));
      isRefused |= !isFloat(current.type);
    }
  }

  SmallVector<const ScalarFunction *> functions;
  bool isMostlyLinear = false;
  SmallVector<std::string> productInputs;
  int64_t made = 0;
};

} // namespace

Case test::generateCase(uint64_t seed, Family family, MLIRContext &context) {
  if (family == Family::Any && seed % 4 == 3)
    family = Family::Convolution;
  if (family == Family::Any && seed % 10 == 2)
    family = Family::Attention;
  return Generator(seed, context).generate(family);
}
