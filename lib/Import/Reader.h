//===- Reader.h - The values of a model file, by type -----------*- C++ -*-===//

#ifndef FUSER_LIB_IMPORT_READER_H
#define FUSER_LIB_IMPORT_READER_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Import/Import.h"
#include "fuser/Support/Json.h"
#include "llvm/ADT/StringMap.h"

namespace fuser {

/// Turns JSON values into numbers, sizes and tensors. Only the first error is
/// reported. After it a reading gives a harmless value, so a caller can read
/// all that it needs and then ask `hasFailed` once.
class Reader {
public:
  Reader(mlir::StringAttr fileName, const ImportOptions &options)
      : fileName(fileName), options(options) {}

  mlir::Location locate(Json::Position position) const;
  std::nullptr_t fail(Json::Position position, const llvm::Twine &message);
  std::nullptr_t fail(const Json &value, const llvm::Twine &message) {
    return fail(value.position, message);
  }
  bool hasFailed() const { return failed; }

  /// Fails unless `value` has this kind. `wanted` says what belongs there.
  bool expect(const Json &value, Json::Kind kind, const llvm::Twine &wanted);
  /// Fails unless `object` is an object with no other keys than `known`.
  bool expectKeys(const Json &object, llvm::ArrayRef<llvm::StringRef> known,
                  const llvm::Twine &owner);
  /// Fails if a tensor of this shape would be past the limits.
  bool expectWithinLimits(const Json &at, llvm::ArrayRef<Extent> shape);

  /// Reads the model's `sizes`, if it has any, and applies the options.
  void defineSizes(const Json &model);
  const std::string &getOpenSize() const { return options.dynamicSize; }
  int64_t getOpenSizeHint() const { return openSizeHint; }

  /// Reads an integer, a size's name or a product of those. `perRow` of the
  /// result counts the open size.
  Extent readSize(const Json &value);
  Extents readShape(const Json &value);
  int64_t readInteger(const Json &value);
  double readNumber(const Json &value);
  mlir::Type readElementType(const Json &name);

  /// Returns "[2, 3]", with the open size by its name.
  std::string format(llvm::ArrayRef<Extent> shape) const;

  void defineTensor(llvm::StringRef name, Json::Position position,
                    mlir::Value tensor);
  bool isTensor(llvm::StringRef name) const { return tensors.contains(name); }
  mlir::Value readTensor(const Json &value);

private:
  struct NamedSize {
    const Json *definition = nullptr;
    std::optional<Extent> value;
  };

  Extent resolveSize(llvm::StringRef name, const Json &use);

  mlir::StringAttr fileName;
  const ImportOptions &options;
  bool failed = false;

  llvm::StringMap<NamedSize> sizes;
  size_t sizeDepth = 0;
  int64_t openSizeHint = 1;
  llvm::StringMap<mlir::Value> tensors;
};

/// Returns the shape of a type: `?` where a size is open.
llvm::SmallVector<int64_t, 4> toTypeShape(llvm::ArrayRef<Extent> shape);

} // namespace fuser

#endif // FUSER_LIB_IMPORT_READER_H
