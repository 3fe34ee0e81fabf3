//===- WindowMoves.cpp - Random ops on images -----------------------------===//

#include "WindowMoves.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace fuser;
using namespace fuser::test;
namespace json = llvm::json;

constexpr std::array kAxisNames = {"depth", "height", "width"};

bool WindowMoves::isImage() const {
  return current.getRank() >= 3 && current.getRank() <= 5 &&
         getChannels() > 0 &&
         !llvm::is_contained(ArrayRef(current.shape).drop_front(), 0);
}

bool WindowMoves::expectImage() {
  isRefused |= !isImage();
  return !isRefused;
}

std::string WindowMoves::nameOp(StringRef stem) const {
  return (stem + Twine(countAxes()) + "d").str();
}

int64_t WindowMoves::pickChannels() {
  if (isWide)
    return random.pick({64, 100, 128, 136, 200, 256, 264});
  return random.pick({1, 2, 3, 3, 4, 5, 8, 8, 12, 16, 16, 24, 32, 40, 64, 72});
}

Shape WindowMoves::pickEach(std::initializer_list<int64_t> choices) {
  Shape numbers(countAxes(), random.pick(choices));
  if (random.percent(30))
    for (int64_t &number : numbers)
      number = random.pick(choices);
  return numbers;
}

void WindowMoves::varyByChannel(size_t dim) {
  model.tensors.back().channelDim = dim;
}

//===----------------------------------------------------------------------===//
// The frame of a case
//===----------------------------------------------------------------------===//

void WindowMoves::openAxes(Shape &shape) {
  // The names are in the order of the dimensions.
  ArrayRef<const char *> names = kAxisNames;
  int64_t surely = random.below(std::ssize(shape) - 2);
  for (auto [axis, size, name] : llvm::enumerate(
           llvm::drop_begin(shape, 2), names.take_back(shape.size() - 2))) {
    if (std::cmp_not_equal(axis, surely) && random.percent(25))
      continue;
    model.hints[name] = random.pick<int64_t>({size, 16, 33, 64});
    size = leaveOpen(name, size);
  }
}

void WindowMoves::declareImage() {
  // PyTorch's default for convolutions.
  if (random.percent(25))
    model.target.precision = model.target.convolutionPrecision =
        Precision::Tf32;
  isWide = random.percent(10);
  maxElements = isWide || random.percent(15) ? 1 << 15 : 1 << 12;
  int64_t axes = random.pick({1, 2, 2, 2, 3, 3}), channels = pickChannels();
  int64_t batch = random.percent(1) ? 0 : random.pick({1, 1, 2, 2, 3, 5});
  // The result may have more channels.
  int64_t room = maxElements / std::max<int64_t>(batch, 1) /
                 std::max<int64_t>(channels, 8) / (isWide ? 4 : 1);
  Shape shape = {batch, channels};
  for (int64_t left = axes; left > 0; --left) {
    auto even = std::llround(std::pow(room, 1.0 / static_cast<double>(left)));
    int64_t size =
        std::min<int64_t>(even - random.below(even * 2 / 3 + 1), 300);
    if (left == 1 && size > 8 && random.percent(50))
      size -= size % random.pick({4, 8});
    shape.push_back(std::max<int64_t>(size, 1));
    room /= shape.back();
  }
  model.sizes["batch"] = batch;
  if (!model.hints.empty())
    shape[0] = leaveOpen("batch", batch);
  if (random.percent(model.hints.empty() ? 10 : 40))
    openAxes(shape);

  bool isChannelsLast = random.percent(25);
  if (isChannelsLast)
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  DType type =
      random.percent(70) ? DType::F32 : random.pick({DType::F16, DType::BF16});
  current = {declare(shape, type, false), shape, type};
  nodes = {current};
  if (random.percent(60))
    varyByChannel(isChannelsLast ? axes + 1 : 1);
  if (isChannelsLast)
    add("permute", {{"dims", json::Array(moveDim(axes + 2, axes + 1, 1))}});
}

size_t WindowMoves::addFirstConvolution() {
  // What came before may have left no image.
  if (!isImage())
    current = nodes[model.ops.front().getString("op") == "permute"];
  bool isHard = random.percent(15);
  for (int tries = 0; tries < 20; ++tries)
    if (attempt([&] { isHard ? addHardConvolution() : addConvolution(); }))
      return nodes.size() - 1;
  Shape filter(current.getRank(), 1);
  filter[1] = getChannels();
  add(nameOp("conv"), {{"weight", declareLike(filter)}});
  return nodes.size() - 1;
}

void WindowMoves::addImageOp() {
  if (!expectImage())
    return;
  auto move = random.pick({&WindowMoves::addConvolution,
                           &WindowMoves::addConvolution,
                           &WindowMoves::addParallelConvolution,
                           &WindowMoves::addWindowPool,
                           &WindowMoves::addWindowPool,
                           &WindowMoves::addWindowPool,
                           &WindowMoves::addWindowPool,
                           &WindowMoves::addAdaptivePool,
                           &WindowMoves::addPad,
                           &WindowMoves::addInterpolation,
                           &WindowMoves::addShuffle,
                           &WindowMoves::addChannelAffine,
                           &WindowMoves::addChannelAffine,
                           &WindowMoves::addChannelReduction,
                           &WindowMoves::addChannelReduction,
                           &WindowMoves::addSpatialReduction,
                           &WindowMoves::addSpatialReduction,
                           &WindowMoves::addChannelsLastLayer,
                           &WindowMoves::addBlock,
                           &WindowMoves::addBlock,
                           &WindowMoves::addBranches});
  (this->*move)();
}

void WindowMoves::addImageReduction() {
  if (!expectImage())
    return;
  // No epilogue takes both of these, so the sums get a kernel of their own.
  if (random.percent(12)) {
    add("softmax", {{"dim", 1}});
    add("log_softmax", {{"dim", -1}});
    return add("instance_norm");
  }
  auto move = random.pick(
      {&WindowMoves::addTilingPools, &WindowMoves::addTilingPools,
       &WindowMoves::addChannelReduction, &WindowMoves::addSpatialReduction});
  (this->*move)();
}

void WindowMoves::moveChannelsLast() {
  int64_t rank = current.getRank();
  isRefused |= rank < 3;
  if (!isRefused)
    add("permute", {{"dims", json::Array(moveDim(rank, 1, rank - 1))}});
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

void WindowMoves::addConvolutionWith(Data weight, bool mayHaveBias) {
  bool isTransposed = random.percent(35);
  int64_t channels = getChannels();
  int64_t groups = random.percent(62)
                       ? 1
                       : random.pick({channels, channels, pickDivisor(channels),
                                      std::gcd<int64_t>(channels, 2),
                                      std::gcd<int64_t>(channels, 3),
                                      std::gcd<int64_t>(channels, 4)});
  int64_t inGroup = channels / groups,
          outOfGroup = groups == 1 ? pickChannels()
                       : inGroup == 1 || random.percent(30)
                           ? random.pick<int64_t>({1, 1, 2, inGroup})
                           : random.pick<int64_t>({inGroup, 8, 12, 20, 32});
  Shape taps = pickEach({1, 2, 3, 3, 3, 3, 4, 5, 7}),
        strides = isTransposed ? pickEach({1, 1, 2, 2, 2, 2, 3, 4})
                               : pickEach({1, 1, 1, 1, 1, 2, 2, 3}),
        dilations = pickEach({1, 1, 1, 1, 1, 1, 1, 2, 2, 3});
  if (countAxes() == 1 && random.percent(10))
    taps = {9 + random.below(30)};

  Shape filter = isTransposed ? Shape{channels, outOfGroup}
                              : Shape{groups * outOfGroup, inGroup};
  llvm::append_range(filter, taps);
  json::Object keys{{"weight", declareLike(filter, weight)},
                    {"stride", json::Array(strides)},
                    {"dilation", json::Array(dilations)},
                    {"groups", nameSize(groups)}};
  if (random.percent(85))
    varyByChannel(1);
  if (mayHaveBias && random.percent(65))
    keys["bias"] = declareLike(groups * outOfGroup);

  Shape padding, extra;
  int64_t style = random.below(5);
  for (auto [count, stride, dilation] : llvm::zip(taps, strides, dilations)) {
    int64_t reach = (count - 1) * dilation;
    padding.push_back(style < 2   ? 0
                      : style < 4 ? reach / 2
                                  : random.below(reach + 3));
    extra.push_back(random.below(std::max(stride, dilation)));
  }
  keys["padding"] = json::Array(padding);
  if (isTransposed && random.percent(50))
    keys["output_padding"] = json::Array(extra);
  if (!isTransposed && multiplySizes(strides) == 1 && random.percent(15))
    keys["padding"] = "same";
  add(nameOp(isTransposed ? "conv_transpose" : "conv"), std::move(keys));
}

/// Starts with data that a convolution and its rules can get wrong.
void WindowMoves::addHardConvolution() {
  Data &input = model.tensors.front().data;
  switch (random.below(4)) {
  case 0:
    input = Data::SmallOffset;
    addConvolutionWith(random.pick({Data::Plain, Data::Positive}), false);
    if (isRefused)
      return;
    model.ops.back()["bias"] =
        declareFollowing(getChannels(), true, Data::Centring, current.name);
    return varyByChannel(1);
  case 1:
    input = Data::Spread;
    addConvolutionWith(Data::Banded, false);
    return add("log");
  case 2:
    input = Data::OneInfinity;
    addConvolutionWith(random.pick({Data::Plain, Data::Positive}), true);
    break;
  default:
    addConvolutionWith(Data::OneInfinity, true);
  }
  // It makes infinities finite, so that a NaN in their place shows.
  add("tanh");
}

void WindowMoves::addPointwise(int64_t features, int64_t stride) {
  Shape filter(current.getRank(), 1);
  filter[0] = features;
  filter[1] = getChannels();
  add(nameOp("conv"), {{"weight", declareLike(filter)},
                       {"bias", declareLike(features)},
                       {"stride", stride}});
}

/// Any ops between pointwise layers, whose images are then channels-last.
void WindowMoves::addBlock() {
  auto features = random.pick<int64_t>({8, 16, 24, 40});
  addPointwise(features, 1);
  Node start = current;
  addPointwise(features, random.pick({1, 1, 1, 2}));
  for (int64_t left = random.below(3); left > 0 && !isRefused; --left)
    random.percent(30) ? add("tanh") : addImageOp();
  if (!expectImage())
    return;
  if (current.shape == start.shape && random.percent(50))
    random.percent(70)
        ? add("add", {{"other", start.name}})
        : add("cat",
              {{"tensors", json::Array{current.name, start.name}}, {"dim", 1}});
  addPointwise(features, 1);
  if (current.shape == start.shape)
    add("add", {{"other", start.name}});
}

/// Branches of a pointwise layer, or of its halves, joined for another.
void WindowMoves::addBranches() {
  auto features = random.pick<int64_t>({8, 16, 16, 32});
  addPointwise(2 * features, 1);
  if (random.percent(60))
    add("tanh");
  SmallVector<Node> sources{current};
  if (Node whole = current; random.percent(50)) {
    sources.clear();
    for (int64_t start : {int64_t{0}, features})
      sources.push_back(
          apply(whole, "narrow",
                {{"dim", 1}, {"start", start}, {"length", features}}));
  }
  json::Array parts;
  for (int64_t index : llvm::seq(2 + random.below(3))) {
    current = sources[index % sources.size()];
    Shape filter(current.getRank(), 3);
    filter[0] = features;
    filter[1] = getChannels();
    if (random.percent(30))
      addPointwise(features, 1);
    else if (random.percent(45))
      add(nameOp("conv"), {{"weight", declareLike(filter)}, {"padding", 1}});
    else if (random.percent(40))
      add(nameOp("max_pool"),
          {{"kernel_size", 3}, {"stride", 1}, {"padding", 1}});
    parts.push_back(current.name);
  }
  add("cat", {{"tensors", std::move(parts)}, {"dim", 1}});
  addPointwise(features, 1);
}

/// An earlier convolution again with other weights, and its sum with this one.
void WindowMoves::addParallelConvolution() {
  auto earlier = llvm::find_if(llvm::reverse(model.ops), [](json::Object &op) {
    return op.getString("op")->starts_with("conv");
  });
  if (earlier == model.ops.rend())
    return addConvolution();
  json::Object keys = *earlier;
  Declaration weight =
      *llvm::find_if(model.tensors, [&](const Declaration &tensor) {
        return keys.getString("weight") == tensor.name;
      });
  weight.name = "w" + std::to_string(model.tensors.size());
  weight.seed = random.getBits();
  model.tensors.push_back(weight);
  keys["weight"] = weight.name;
  std::string op = keys.getString("op")->str(), first = current.name;
  add(op, std::move(keys));
  if (random.percent(70))
    add(random.pick<StringRef>({"add", "add", "mul"}), {{"other", first}});
}

//===----------------------------------------------------------------------===//
// Pools and resampling
//===----------------------------------------------------------------------===//

void WindowMoves::addWindowPool() {
  bool isMean = random.percent(50);
  Shape taps = pickEach({1, 2, 2, 2, 2, 3, 3, 4, 6});
  json::Object keys{{"kernel_size", json::Array(taps)}};
  if (random.percent(35))
    keys["stride"] = json::Array(pickEach({1, 2, 2, 3}));
  if (random.percent(25))
    keys["padding"] = json::Array(llvm::map_to_vector(
        taps, [&](int64_t count) { return random.below(count / 2 + 1); }));
  if (random.percent(20))
    keys["ceil_mode"] = true;
  if (isMean && random.percent(30))
    keys["count_include_pad"] = false;
  if (!isMean && random.percent(10))
    keys["dilation"] = 2;
  add(nameOp(isMean ? "avg_pool" : "max_pool"), std::move(keys));
}

/// One or two whose stride is their window.
void WindowMoves::addTilingPools() {
  std::string op = nameOp(random.percent(35) ? "avg_pool" : "max_pool");
  for (int64_t left = random.percent(20) ? 2 : 1; left > 0; --left)
    add(op, {{"kernel_size", json::Array(pickEach({2, 2, 2, 2, 3, 4}))}});
}

/// Or a pool with one window, which reaches into the padding.
void WindowMoves::addAdaptivePool() {
  if (Shape image(ArrayRef(current.shape).drop_front(2));
      random.percent(40) && *llvm::min_element(image) > 0)
    return add(
        nameOp("max_pool"),
        {{"kernel_size", json::Array(llvm::map_to_vector(
                             image, [](int64_t size) { return size + 2; }))},
         {"padding", 1},
         {"stride", 3}});
  add(nameOp("adaptive_avg_pool"),
      {{"output_size", json::Array(pickEach({1, 1, 2, 3, 7}))}});
}

void WindowMoves::addPad() {
  StringRef mode = random.pick<StringRef>(
      {"constant", "constant", "reflect", "replicate", "circular"});
  json::Array pad;
  for (int64_t left = 2 * countAxes(); left > 0; --left)
    pad.push_back(random.pick({-1, 0, 0, 1, 1, 1, 2, 3}));
  json::Object keys{{"pad", std::move(pad)}, {"mode", mode}};
  if (mode == "constant" && random.percent(30))
    keys["value"] = random.pick({1.0, -0.5});
  add("pad", std::move(keys));
  if (isImage() && random.percent(50))
    random.percent(70) ? addConvolution() : addWindowPool();
}

void WindowMoves::addInterpolation() {
  json::Object keys;
  if (random.percent(50))
    keys["mode"] =
        std::array{"linear", "bilinear", "trilinear"}[countAxes() - 1];
  if (!keys.empty())
    keys["align_corners"] = random.percent(40);
  else
    keys["mode"] = random.pick<StringRef>({"nearest", "nearest-exact"});
  if (random.percent(60))
    keys["scale_factor"] = random.pick({2.0, 2.0, 0.5, 3.0, 2.5});
  else
    keys["size"] = json::Array(pickEach({1, 2, 4, 5, 8, 13}));
  add("interpolate", std::move(keys));
}

void WindowMoves::addShuffle() {
  int64_t factor = random.pick({2, 2, 3});
  if (random.percent(70))
    return add("pixel_shuffle", {{"upscale_factor", factor}});
  add("pixel_unshuffle", {{"downscale_factor", factor}});
}

//===----------------------------------------------------------------------===//
// Along channels and across space
//===----------------------------------------------------------------------===//

void WindowMoves::addChannelAffine() {
  if (!expectImage())
    return;
  StringRef op =
      random.pick<StringRef>({"add", "sub", "mul", "mul", "div", "prelu"});
  if (op == "prelu")
    return add(op, {{"weight", declareLike(getChannels())}});
  Shape shape(countAxes() + 1, 1);
  shape.front() = getChannels();
  add(op, {{"other",
            declareLike(shape, op == "div" ? Data::Positive : Data::Plain)}});
}

void WindowMoves::addChannelReduction() {
  StringRef op =
      random.pick<StringRef>({"softmax", "softmax", "log_softmax", "logsumexp",
                              "amax", "amin", "sum", "mean"});
  if (op.ends_with("softmax"))
    return add(op, {{"dim", 1}});
  add(op, {{"dim", 1}, {"keepdim", random.percent(75)}});
}

void WindowMoves::addSpatialReduction() {
  bool takesAll = random.percent(60);
  int64_t surely = random.below(countAxes());
  json::Array dims;
  if (random.percent(15))
    dims.push_back(random.below(2));
  for (int64_t axis : llvm::seq(countAxes()))
    if (takesAll || axis == surely || random.percent(30))
      dims.push_back(2 + axis);
  std::string image = current.name;
  add(random.pick<StringRef>({"mean", "mean", "mean", "sum", "amax", "amin"}),
      {{"dim", std::move(dims)}, {"keepdim", random.percent(70)}});
  if (random.percent(20))
    add(random.pick<StringRef>({"sub", "mul"}),
        {{"input", image}, {"other", current.name}});
}

/// What one of the rules moves into a convolution, a norm or a pool.
void WindowMoves::addCollapsingOp() {
  if (!expectImage())
    return;
  auto average = [&](ArrayRef<int64_t> dims) {
    add(random.pick<StringRef>({"mean", "sum"}),
        {{"dim", json::Array(dims)}, {"keepdim", random.percent(70)}});
  };
  Shape axes = llvm::to_vector<4>(llvm::seq<int64_t>(2, current.getRank()));
  int64_t dim = random.pickFrom(axes),
          size = std::max<int64_t>(current.shape[dim], 1);
  switch (random.pick({0, 0, 0, 1, 1, 2, 2, 3, 4, 5})) {
  case 0:
    return average(1);
  case 1:
    return random.percent(70) ? average(dim) : average(axes);
  case 2:
    return add(nameOp("avg_pool"), {{"kernel_size", random.pick({2, 3, 4})}});
  case 3: {
    int64_t start = random.below(size);
    return add("narrow", {{"dim", dim},
                          {"start", start},
                          {"length", 1 + random.below(size - start)}});
  }
  case 4:
    add("group_norm", {{"num_groups", nameSize(pickDivisor(getChannels()))},
                       {"bias", declareLike(getChannels())}});
    return average(axes);
  default: {
    json::Array window;
    for (int64_t axis : axes)
      window.push_back(pickDivisor(current.shape[axis]));
    add("relu");
    add(nameOp("avg_pool"), {{"kernel_size", std::move(window)}});
    return average(axes);
  }
  }
}

/// A norm or a product of the channels, with them moved last and back.
void WindowMoves::addChannelsLastLayer() {
  Shape images = current.shape;
  bool hasTokens = random.percent(40);
  if (hasTokens)
    add("flatten", {{"start_dim", 2}});
  int64_t rank = current.getRank(), channels = getChannels();
  moveChannelsLast();
  if (random.percent(40))
    add(random.pick<StringRef>({"gelu", "relu"}));
  if (random.percent(50))
    add("layer_norm", {{"normalized_shape", nameSizes(channels)}});
  else
    add("linear", {{"weight", declareLike({pickChannels(), channels})}});
  add("permute", {{"dims", json::Array(moveDim(rank, rank - 1, 1))}});
  if (!hasTokens || isRefused)
    return;
  images[1] = getChannels();
  add("reshape", {{"shape", nameSizes(images)}});
}
