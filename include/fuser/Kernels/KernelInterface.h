//===- KernelInterface.h - What surrounds a kernel's body -------*- C++ -*-===//

#ifndef FUSER_KERNELS_KERNELINTERFACE_H
#define FUSER_KERNELS_KERNELINTERFACE_H

#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/MemoryPlan.h"
#include "llvm/ADT/MapVector.h"

namespace fuser {

/// The name of a type in the templates.
llvm::StringRef getCudaName(DType type);

/// The members of a kernel's `Config`.
class KernelConfig {
public:
  KernelConfig &type(llvm::StringRef name, DType type);
  KernelConfig &type(llvm::StringRef name, llvm::StringRef type);
  KernelConfig &number(llvm::StringRef name, int64_t value);
  KernelConfig &constant(llvm::StringRef type, llvm::StringRef name,
                         llvm::StringRef value);
  KernelConfig &flag(llvm::StringRef name, bool value);

  std::string text;
};

/// Gathers the parameters and declarations that a kernel's body turns out to
/// need, and wraps the body in them.
class KernelInterface {
public:
  KernelInterface(GroupOp group, const MemoryPlan &memory);
  /// For a body that is built only to be asked, before there is memory.
  explicit KernelInterface(GroupOp group);

  /// Whether `value` is made in the kernel rather than loaded.
  bool computes(mlir::Value value) const {
    return body->getParent()->isAncestor(value.getParentRegion());
  }

  /// Whether the kernel computes in f64.
  bool isWide() const { return wide; }
  /// For a kernel whose only f64 values are totals that its template keeps.
  void computeInF32() { wide = false; }
  DType getScalarType() const { return wide ? DType::F64 : DType::F32; }

  Address getAddress(mlir::Value value) const;

  /// Each returns the name of a parameter.
  std::string read(mlir::Value value) { return read(value, 0); }
  std::string write(mlir::OpResult result);
  std::string pass(llvm::StringRef type, llvm::StringRef name,
                   KernelArgument argument);
  std::string passMap(const llvm::Twine &name, const TensorMap &map) {
    return pass("const __grid_constant__ TensorMap ", name.str(), map);
  }

  /// The same for the elements of `value` from `first` on. The pointer may be
  /// to a later element than 0, which comes second. So kernels that read other
  /// slices of a tensor have one text.
  std::pair<std::string, int64_t> readFrom(mlir::Value value, int64_t first);

  /// Adds a header of codegen-templates to that of the kernel's template.
  void include(llvm::StringLiteral header) { headers.insert(header); }

  /// Returns the name of the function's struct.
  std::string declare(const ScalarFunction &function, bool isForFloats = true);
  /// Takes those structs from a namespace of base/quick_ops.cuh.
  void takeFunctionsFrom(llvm::StringRef space) { functionSpace = space; }

  /// Returns the kernel that runs `statement`, which refers to `Config` and
  /// `T`.
  Kernel finish(llvm::StringRef header, const KernelConfig &config, int threads,
                int minBlocks, int clusterSize,
                llvm::StringRef statement) const;

  /// Returns a device function in its place, which `statement` knows to take a
  /// `share`.
  Kernel finishStage(llvm::StringRef header, const KernelConfig &config,
                     int threads, llvm::StringRef statement) const;

  const std::vector<KernelArgument> &getArguments() const { return arguments; }

private:
  std::string read(mlir::Value value, int64_t start);

  /// `first` are the parameters ahead of those that were passed.
  Kernel define(llvm::StringRef header, const KernelConfig &config, int threads,
                llvm::StringRef first, llvm::StringRef statement) const;

  mlir::Block *body;
  const MemoryPlan *memory = nullptr;
  bool wide;
  std::vector<std::string> parameters;
  std::vector<KernelArgument> arguments;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, std::string> inputs;
  /// Only the first slice of a tensor gets a pointer, since parameters are few.
  llvm::DenseMap<mlir::Value, int64_t> starts;
  llvm::MapVector<const ScalarFunction *, std::string> functions;
  llvm::SmallSetVector<llvm::StringRef, 1> headers;
  std::string functionSpace = "ops";
};

} // namespace fuser

#endif // FUSER_KERNELS_KERNELINTERFACE_H
