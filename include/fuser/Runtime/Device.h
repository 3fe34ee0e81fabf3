//===- Device.h - The GPU that is present -----------------------*- C++ -*-===//
//
// fuser links no part of CUDA. The driver, NVRTC and cuBLASLt are each loaded
// when first needed.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_DEVICE_H
#define FUSER_RUNTIME_DEVICE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

#include <string>

namespace fuser {

/// The kernels need instructions that came with Ampere.
inline constexpr int kOldestArch = 80;

struct Device {
  std::string name;
  /// The compute capability, as in `sm_90`.
  int arch = 0;
  int multiprocessors = 0;
  /// The peak, from the memory's clock and bus width.
  double memoryBytesPerSecond = 0;
  /// The multiprocessors' peak clock.
  double clockHz = 0;
};

/// The GPU of this thread's current context, or else the first. This creates no
/// context. If there is no GPU to use, or it is older than `kOldestArch`, the
/// error says so.
llvm::Expected<Device> queryDevice();

/// Names a folder to search for NVRTC and cuBLASLt ahead of the loader's path,
/// `CUDA_HOME` and /usr/local/cuda. It has no effect on a library in use.
void addCudaLibraryFolder(llvm::StringRef folder);

/// Gives `torch.version.cuda`. The libraries of that major version then come
/// first, if the driver runs them. It has no effect on a library in use.
void setPyTorchCuda(llvm::VersionTuple version);

} // namespace fuser

#endif // FUSER_RUNTIME_DEVICE_H
