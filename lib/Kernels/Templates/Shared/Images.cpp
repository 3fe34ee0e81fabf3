//===- Images.cpp - What the kernels on images share ----------------------===//

#include "Images.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

bool fuser::isChannelsLastInMemory(Value images) {
  auto permute = images.getDefiningOp<PermuteOp>();
  int64_t rank = typeOf(images).getRank();
  return permute && permute.getDims() == ArrayRef(moveDim(rank, rank - 1, 1)) &&
         skipReshapes(permute.getInput()) == skipViews(images) &&
         !getNumber(skipViews(images));
}

TensorMap fuser::mapImages(const KernelInterface &interface, Value tensor,
                           Extents shape, bool isChannelsLast,
                           int64_t boxChannels, Triple box) {
  shape.insert(shape.begin() + 2, 5 - shape.size(), 1);
  TensorMap map{interface.getAddress(tensor),
                getDType(tensor.getType()),
                {},
                /*isSwizzled=*/false};
  for (auto [size, side] :
       llvm::zip(shape, std::array<int64_t, 5>{1, boxChannels, box[0], box[1],
                                               box[2]}))
    map.dims.push_back({size, static_cast<int>(side)});
  if (isChannelsLast)
    std::rotate(map.dims.begin() + 1, map.dims.begin() + 2, map.dims.end());
  Size pitch = getElementBytes(tensor);
  for (size_t dim = map.dims.size() - 1; dim > 0; --dim)
    pitch = map.dims[dim - 1].pitchBytes = pitch * map.dims[dim].size;
  return map;
}

std::string fuser::printSlide(const WindowAxis &axis) {
  return llvm::formatv("Slide<{0}, {1}, {2}, {3}>", axis.taps, axis.stride,
                       axis.dilation, axis.before);
}

std::string fuser::printImageSums(ImageSumsOp sums, StringRef pointer) {
  return formatv("ImageSums<{0}, {1}, {2}>{{{3}}", sums.getMoments(),
                 sums.getParts(), sums.getAverages(), pointer);
}
