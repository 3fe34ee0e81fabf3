//===- ModelStep.h - One entry of a model's `ops` ---------------*- C++ -*-===//

#ifndef FUSER_LIB_IMPORT_MODELSTEP_H
#define FUSER_LIB_IMPORT_MODELSTEP_H

#include "Reader.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Shapes.h"

namespace fuser {

/// The shapes of imported values, in multiples of the model's open size.
struct OpenShapes {
  Extents of(mlir::Value value) const;

  ExtentAnalysis analysis;
  /// The function's row count over the open size.
  int64_t multiple = 1;
};

/// Reads the keys of one op, and builds at its location. As with `Reader`, what
/// is read means nothing once `hasFailed`.
class ModelStep {
public:
  ModelStep(Reader &reader, const OpenShapes &shapes, mlir::OpBuilder &builder,
            const Json &object, mlir::Location loc, mlir::Value previous)
      : reader(reader), shapes(shapes), builder(builder), object(object),
        loc(loc), previous(previous) {}

  llvm::StringRef getOpName() const { return object.find("op")->string; }
  bool hasFailed() const { return reader.hasFailed(); }
  /// Reports at the value of `key` if it is given, and else at the op.
  std::nullptr_t fail(llvm::StringRef key, const llvm::Twine &message);
  /// Refuses to do `what` to a dimension that is open.
  std::nullptr_t failOpen(llvm::StringRef key, const llvm::Twine &what);

  /// A key whose value is null counts as absent, like Python's `None`.
  const Json *find(llvm::StringRef key) const;
  const Json &require(llvm::StringRef key);

  mlir::Value readTensor(llvm::StringRef key);
  mlir::Value readOptionalTensor(llvm::StringRef key);
  mlir::Value readInput();
  double readNumber(llvm::StringRef key, std::optional<double> otherwise);
  int64_t readInteger(llvm::StringRef key,
                      std::optional<int64_t> otherwise = std::nullopt);
  bool readFlag(llvm::StringRef key);
  /// Reads a dimension, counted from the end if it is negative. As in PyTorch,
  /// a tensor of rank 0 has the dimension 0.
  int64_t readDim(llvm::StringRef key, int64_t rank,
                  std::optional<int64_t> otherwise = std::nullopt);
  /// Reads one dimension or a list of distinct ones.
  Shape readDims(llvm::StringRef key, int64_t rank);

  /// Returns the shape of a value that an earlier step made, for a message.
  std::string formatShapeOf(mlir::Value value) const {
    return reader.format(shapes.of(value));
  }

  template <typename Op, typename... Arguments>
  mlir::Value create(Arguments &&...arguments) {
    return builder.createOrFold<Op>(loc, std::forward<Arguments>(arguments)...);
  }

  /// Builds an elementwise op whose result has the given element type.
  template <typename Op>
  mlir::Value apply(mlir::Type type, mlir::ValueRange operands) {
    return withType(createElementwise<Op>(builder, loc, operands), type);
  }

  mlir::Value createNumber(double value, mlir::Type type) {
    return ConstantOp::create(builder, loc, value, type);
  }
  mlir::Value reshape(mlir::Value value, llvm::ArrayRef<int64_t> shape) {
    return create<ReshapeOp>(value, shape);
  }

  /// Changes the element type of an op that was just built.
  static mlir::Value withType(mlir::Value result, mlir::Type type) {
    result.setType(typeOf(result).clone(type));
    return result;
  }

  Reader &reader;
  const OpenShapes &shapes;
  mlir::OpBuilder &builder;
  const Json &object;
  const mlir::Location loc;

private:
  int64_t wrapDim(llvm::StringRef key, int64_t dim, int64_t rank);

  mlir::Value previous;
};

/// Returns `shape` with its dimensions from `first` to `last` merged into one.
Shape mergeDims(llvm::ArrayRef<int64_t> shape, size_t first, size_t last);

/// Returns the dimensions from `first` to the last.
inline Shape listDims(int64_t rank, int64_t first = 0) {
  return llvm::to_vector<4>(llvm::seq(first, rank));
}

/// Returns `shape` without `dims`.
Shape dropDims(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> dims);

} // namespace fuser

#endif // FUSER_LIB_IMPORT_MODELSTEP_H
