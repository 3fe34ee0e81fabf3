//===- Images.h - What the kernels on images share --------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_SHARED_IMAGES_H
#define FUSER_LIB_KERNELS_TEMPLATES_SHARED_IMAGES_H

#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/Kernels/KernelInterface.h"

#include <array>

namespace fuser {

/// A number for z, y and x. Fewer axes are the last ones.
using Triple = std::array<int64_t, 3>;

/// Whether `images` is a view of memory that has their channels last.
bool isChannelsLastInMemory(mlir::Value images);

/// The tensor map of images of this `shape`, whose channels `tensor` has first
/// or last.
TensorMap mapImages(const KernelInterface &interface, mlir::Value tensor,
                    Extents shape, bool isChannelsLast, int64_t boxChannels,
                    Triple box);

/// Prints the `Slide` of base/slide.cuh.
std::string printSlide(const WindowAxis &axis);

/// Prints the `ImageSums` of base/image_sums.cuh.
std::string printImageSums(ImageSumsOp sums, llvm::StringRef pointer);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_SHARED_IMAGES_H
