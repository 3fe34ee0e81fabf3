//===- WindowMoves.h - Random ops on images ---------------------*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_WINDOWMOVES_H
#define FUSER_TEST_RANDOM_WINDOWMOVES_H

#include "CaseBuilder.h"

namespace fuser::test {

/// An image is a batch of channels with one to three axes.
class WindowMoves : protected virtual CaseBuilder {
protected:
  using CaseBuilder::CaseBuilder;

  /// Starts the model.
  void declareImage();
  /// Cannot fail. Returns the index of its node.
  size_t addFirstConvolution();
  /// These are refused unless the current tensor is an image.
  void addImageOp();
  void addImageReduction();
  void addChannelAffine();
  void addCollapsingOp();

  void moveChannelsLast();

private:
  bool isImage() const;
  /// Refuses the move unless that holds.
  bool expectImage();
  void openAxes(Shape &shape);
  int64_t countAxes() const { return current.getRank() - 2; }
  int64_t getChannels() const { return current.shape[1]; }
  /// `stem` for the current number of axes, as in "conv2d".
  std::string nameOp(llvm::StringRef stem) const;

  int64_t pickChannels();
  /// Mostly the same for each axis.
  Shape pickEach(std::initializer_list<int64_t> choices);
  /// Lets the kind of data in the last tensor that was declared vary by
  /// channel.
  void varyByChannel(size_t dim);

  void addConvolutionWith(Data weight, bool mayHaveBias);
  void addConvolution() { addConvolutionWith(Data::Plain, true); }
  void addHardConvolution();
  void addParallelConvolution();
  void addPointwise(int64_t features, int64_t stride);
  void addBlock();
  void addBranches();
  void addWindowPool();
  void addTilingPools();
  void addAdaptivePool();
  void addPad();
  void addInterpolation();
  void addShuffle();
  void addChannelReduction();
  void addSpatialReduction();
  void addChannelsLastLayer();

  /// Its filters are too large for shared memory.
  bool isWide = false;
};

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_WINDOWMOVES_H
