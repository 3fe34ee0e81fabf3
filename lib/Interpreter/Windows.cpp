//===- Windows.cpp - The loops of convolutions and pools ------------------===//

#include "Windows.h"

#include <cmath>

using namespace llvm;
using namespace fuser;

namespace {

/// Lists the taps of each output of one channel.
class Windows {
public:
  /// The `input` of a tap that lies outside the tensor.
  static constexpr int64_t kOutside = -1;

  struct Tap {
    int64_t index, input;
  };

  Windows(ArrayRef<WindowAxis> axes, const Tensor &input, const Tensor &result)
      : axes(axes), inputs(input.getShape().take_back(axes.size())),
        outputs(result.getShape().take_back(axes.size())) {}
  Windows(ArrayRef<WindowAxis> axes, ArrayRef<int64_t> inputs,
          ArrayRef<int64_t> outputs)
      : axes(axes), inputs(inputs), outputs(outputs) {}

  int64_t countInputs() const { return product_of(inputs); }
  int64_t countOutputs() const { return product_of(outputs); }

  /// The list lasts until the next call.
  ArrayRef<Tap> getTaps(int64_t output) {
    taps = {{0, 0}};
    int64_t below = countOutputs();
    for (auto [axis, inputCount, outputCount] : zip(axes, inputs, outputs)) {
      below /= outputCount;
      std::swap(taps, outerTaps);
      taps.clear();
      for (Tap outer : outerTaps)
        for (int64_t tap : seq(axis.taps))
          if (auto place = axis.findInput(output / below % outputCount, tap))
            taps.push_back(
                {outer.index * axis.taps + tap,
                 outer.input == kOutside || *place < 0 || *place >= inputCount
                     ? kOutside
                     : outer.input * inputCount + *place});
    }
    return taps;
  }

private:
  ArrayRef<WindowAxis> axes;
  ArrayRef<int64_t> inputs, outputs;
  std::vector<Tap> taps, outerTaps;
};

} // namespace

void fuser::convolve(const ConvOperands &operands, ArrayRef<WindowAxis> axes,
                     Tensor &result, function_ref<void(double)> advance) {
  if (result.getElementCount() == 0)
    return;
  const auto &[input, weight, scale, bias, marks] = operands;
  Windows windows(axes, input, result);
  int64_t batch = input.getShape()[0], channels = input.getShape()[1],
          features = weight.getShape()[0], depth = weight.getShape()[1],
          tapCount = product_of(weight.getShape().drop_front(2)),
          inputs = windows.countInputs(), outputs = windows.countOutputs();

  // With features innermost, the compiler can make vectors of them.
  std::vector<double> filter(weight.getElementCount()), sums(features),
      sample(channels * inputs);
  for (int64_t index : seq(weight.getElementCount()))
    filter[index % (depth * tapCount) * features + index / (depth * tapCount)] =
        weight.get(index);

  for (int64_t image : seq(batch)) {
    input.read(image * channels * inputs, sample);
    for (int64_t output : seq(outputs)) {
      llvm::fill(sums, 0);
      for (auto [tap, place] : windows.getTaps(output)) {
        bool isPadding = place == Windows::kOutside;
        if (isPadding && axes.front().isTransposed)
          continue;
        for (int64_t channel = 0; channel < channels; ++channel) {
          double value = isPadding ? 0 : sample[channel * inputs + place];
          const double *row =
              &filter[(channel % depth * tapCount + tap) * features];
          int64_t count = features / (channels / depth),
                  first = channel / depth * count;
          for (int64_t feature = first; feature < first + count; ++feature)
            sums[feature] += value * row[feature];
          if (marks && std::isinf(value))
            for (int64_t feature : seq(first, first + count))
              if (marks->get((feature * depth + channel % depth) * tapCount +
                             tap) != 0)
                sums[feature] = NAN;
        }
      }
      for (int64_t feature : seq(features)) {
        double sum =
            scale ? sums[feature] * scale->get(feature) : sums[feature];
        result.set((image * features + feature) * outputs + output,
                   bias ? sum + bias->get(feature) : sum);
      }
      advance(1 / static_cast<double>(batch * outputs));
    }
  }
}

void fuser::reduceWindows(const Tensor &input, ArrayRef<WindowAxis> axes,
                          Tensor &result,
                          function_ref<double(ArrayRef<double>)> reduce) {
  Windows windows(axes, input, result);
  int64_t inputs = windows.countInputs(), outputs = windows.countOutputs();
  std::vector<double> window;
  for (int64_t index : seq(result.getElementCount())) {
    window.clear();
    for (Windows::Tap tap : windows.getTaps(index % outputs))
      if (tap.input != Windows::kOutside)
        window.push_back(input.get(index / outputs * inputs + tap.input));
    result.set(index, reduce(window));
  }
}

void fuser::listWindows(const Tensor &images, ArrayRef<WindowAxis> axes,
                        Tensor &rows) {
  Windows windows(axes, images.getShape().slice(1, axes.size()),
                  rows.getShape().slice(1, axes.size()));
  int64_t inputs = windows.countInputs(), outputs = windows.countOutputs(),
          length = rows.getShape().back();
  std::vector<double> pixel(images.getShape().back());
  for (int64_t row : seq(images.getShape().front() * outputs)) {
    ArrayRef<Windows::Tap> taps = windows.getTaps(row % outputs);
    for (auto [tap, place] : taps) {
      if (place == Windows::kOutside)
        continue;
      images.read((row / outputs * inputs + place) * std::ssize(pixel), pixel);
      rows.write(row * length + tap * length / std::ssize(taps), pixel);
    }
  }
}
