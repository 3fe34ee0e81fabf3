//===- Program.h - A compiled model, as plain data --------------*- C++ -*-===//
//
// The runtime, the standalone CUDA file and the PyTorch file all follow a
// Program, so none of them decides anything. Its layout is internal.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SUPPORT_PROGRAM_H
#define FUSER_SUPPORT_PROGRAM_H

#include "fuser/Support/DType.h"
#include "fuser/Support/Size.h"
#include "fuser/Support/Target.h"

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fuser {

/// Every tensor and buffer that the caller passes is contiguous and aligned to
/// this many bytes.
inline constexpr int64_t kPointerAlignment = 16;

/// Every buffer starts on a multiple of this, if its memory does.
inline constexpr int64_t kBufferAlignment = 256;

/// The most that a kernel counts in 32 bits, with room for a tile that hangs
/// over the edge.
inline constexpr int64_t kMaxNarrowSize = (1LL << 31) - (1LL << 24);

/// An input, parameter or output.
struct TensorSpec {
  /// The user's name, which may hold any text.
  std::string name;
  DType type = DType::F32;
  std::vector<Size> shape;
};

/// A place in the memory that the caller passes.
struct Address {
  enum class Space : uint8_t { Input, Param, Output, Prepared, Workspace };

  Space space = Space::Workspace;
  /// Which input, parameter or output; 0 in the other spaces.
  unsigned index = 0;
  Size offsetBytes;

  /// Whether the offset is rounded up to `kBufferAlignment`, which a product of
  /// open sizes need not be a multiple of.
  bool roundsUp() const { return offsetBytes.getDegree() > 1; }
};

/// A CUtensorMap of rank 1 to 5, with zeros out of bounds.
struct TensorMap {
  /// TMA's coordinates are 32-bit, and a tile may hang over the edge.
  static constexpr int64_t kMaxSide = (1LL << 31) - 1024;
  static constexpr size_t kMaxRank = 5;

  struct Dim {
    Size size;
    int box = 1;
    /// The last dimension is contiguous, and has none.
    Size pitchBytes;
  };

  /// Along one axis, windows start `stride` apart, from `lower` up to `upper`
  /// past its last pixel.
  struct Slide {
    int stride, lower, upper;
  };

  Address address;
  DType type = DType::F16;
  /// The outermost comes first.
  std::vector<Dim> dims;
  /// Whether a box has the 128-byte swizzle.
  bool isSwizzled = true;
  /// Whether its f32 elements arrive rounded to TF32.
  bool roundsToTf32 = false;
  /// Only for `[image, y, x, channel]` in im2col mode. A box then has one tap
  /// of as many successive windows as x's `box` says.
  std::optional<std::array<Slide, 2>> slides;
};

using KernelArgument = std::variant<Address, TensorMap, int64_t>;

/// An `extern "C"` kernel. It starts with `sizeCount` parameters of the type
/// `long long`, the first open and derived sizes or else 0. Each further one is
/// a `void *`, a `long long` or a 128-byte `fuser::TensorMap`, by value. No
/// text of the user's is in it.
struct Kernel {
  std::string name;
  /// One line for people: the template, its schedule and the ops that it runs.
  std::string summary;
  /// The names of the `Program::headers` that it includes itself.
  std::vector<std::string> includes;
  /// The structs and functions that it needs, or all of a handwritten kernel.
  /// Kernels in one file need each distinct entry once.
  std::vector<std::string> declarations;
  /// The members of its `Config`, if it has one.
  std::string config;
  /// What stands ahead of its name, between its parentheses and between its
  /// braces. A handwritten kernel has none.
  std::string qualifiers, parameters, body;
  int threads = 0;
  /// Dynamic shared memory, which may exceed the default limit of 48 KiB.
  int sharedBytes = 0;
  /// Blocks in a cluster. The kernel declares it, so a launch need not.
  int clusterSize = 1;
  /// Whether the time to compile it matters more than its speed.
  bool compilesQuickly = false;
  int sizeCount = 1;

  /// The config and the function, whose `linkage` is such as `static`.
  std::string getDefinition(llvm::StringRef linkage) const;
  /// The whole translation unit.
  std::string getSource() const;
};

/// A closed range for a size.
struct SizeRange {
  Size size;
  int64_t min = 0;
  int64_t max = std::numeric_limits<int64_t>::max();

  bool holdsAt(llvm::ArrayRef<int64_t> values) const {
    int64_t value = size.at(values);
    return min <= value && value <= max;
  }
};

/// That a size is a multiple of a number, or that it is not.
struct Divisibility {
  Size size;
  int64_t divisor = 1;
  bool isMultiple = true;

  bool holdsAt(llvm::ArrayRef<int64_t> values) const {
    return (size.at(values) % divisor == 0) == isMultiple;
  }
};

/// Runs a kernel on a one-dimensional grid. With no work it is skipped, and its
/// tensor maps are not encoded.
struct Launch {
  /// An index into `Program::kernels`.
  unsigned kernel = 0;
  std::vector<KernelArgument> arguments;
  /// Each cluster takes `workPerCluster` of it, up to `maxClusters` of them.
  Size work;
  int64_t workPerCluster = 1;
  int64_t maxClusters = 1;
  /// Whether it may start before the launch ahead of it ends (programmatic
  /// stream serialization).
  bool overlapsPrevious = false;
  /// Sizes that the kernel counts in 32 bits.
  std::vector<Size> narrowSizes;
};

struct Copy {
  Address to;
  Address from;
  Size bytes;
};

/// Sets memory to zero.
struct Clear {
  Address to;
  Size bytes;
};

/// `result[b] = lhs[b] * rhs[b] + bias`, of `m x k` by `k x n`, by cuBLASLt,
/// with f32 sums that are rounded once. `k` is positive where it runs. It is
/// skipped if the result is empty.
struct LibraryProduct {
  /// Contiguous row-major matrices, one after the other.
  struct Operand {
    Address address;
    /// Whether memory holds the matrix's transpose.
    bool transposed = false;
    /// Whether one matrix serves the whole batch.
    bool shared = false;
  };

  Operand lhs, rhs;
  Address result;
  /// One value for each column. Only a batch of one can have it.
  std::optional<Address> bias;
  DType type = DType::F32;
  /// Whether 16-bit operands give an f32 result. It rules out a bias.
  bool widensResult = false;
  Size batch = 1, m, n, k;
  bool allowsTf32 = false;
  /// Memory that the library may use, at an offset that is a multiple of 256.
  Address scratch;
  int64_t scratchBytes = 0;
};

struct Step {
  std::variant<Launch, Copy, Clear, LibraryProduct> action;
  /// The step runs only where all of these hold.
  std::vector<SizeRange> guards;
  Divisibility divisibility;

  bool runsAt(llvm::ArrayRef<int64_t> values) const {
    return divisibility.holdsAt(values) &&
           llvm::all_of(guards, [&](const SizeRange &guard) {
             return guard.holdsAt(values);
           });
  }
};

/// Steps that run in order on one stream.
struct Phase {
  std::vector<Step> steps;
  Size workspaceBytes;
  /// What the steps must read and write once, at the hints.
  int64_t movedBytes = 0;
};

/// A kernel template, which `#include "name"` finds.
struct Header {
  std::string name;
  std::string text;
};

struct Program {
  /// The user's name, which may hold any text.
  std::string name;
  Target target;
  std::vector<TensorSpec> inputs, params, outputs;
  /// A call gives a value for each.
  std::vector<OpenSize> sizes;
  std::vector<DerivedSize> derivedSizes;
  /// Products of open sizes, with each counted as 1 at least. A call that takes
  /// one past its limit is refused, as the kernels' indices would overflow.
  std::vector<SizeRange> limits;

  /// The headers that the kernels need, each after those that it includes.
  std::vector<Header> headers;
  std::vector<Kernel> kernels;

  /// Reads the parameters and fills the prepared buffer. Its sizes are static.
  Phase prepare;
  int64_t preparedBytes = 0;
  /// Reads the inputs and the prepared buffer, never the parameters.
  Phase forward;
};

/// The values to tune for, of the open sizes and of the derived ones.
inline SizeValues getAllHints(const Program &program) {
  return llvm::cantFail(
      deriveSizes(program.derivedSizes, getHints(program.sizes)));
}

} // namespace fuser

#endif // FUSER_SUPPORT_PROGRAM_H
