//===- PythonModel.h - A model that Python builds op by op ------*- C++ -*-===//

#ifndef FUSER_TOOLS_PYTHON_PYTHONMODEL_H
#define FUSER_TOOLS_PYTHON_PYTHONMODEL_H

#include "fuser/Driver/Model.h"
#include "fuser/Import/ModelBuilder.h"
#include "llvm/ADT/StringMap.h"

#include <nanobind/nanobind.h>

namespace fuser {

/// Python's `Refusal`: what the compiler cannot take, and why.
struct Refusal : std::runtime_error {
  Refusal(const std::string &reason, std::optional<std::string> tensor)
      : runtime_error(reason), tensor(std::move(tensor)) {}

  /// The name of the result or the argument, if the cause lies at one.
  std::optional<std::string> tensor;
};

/// While it lives, keeps the first error of a context.
class RefusalCatcher {
public:
  explicit RefusalCatcher(mlir::MLIRContext *context);

  void throwIfRefused() const;

private:
  std::optional<Refusal> refusal;
  mlir::ScopedDiagnosticHandler handler;
};

/// Python's `ModelBuilder`, which _native.pyi describes.
class PythonModel {
public:
  /// A size, as the factors of a product: numbers and names of open sizes.
  using Factors = std::vector<std::variant<int64_t, std::string>>;

  /// Python's `Tensor`.
  struct Handle {
    std::string name, dtype;
    std::vector<Factors> shape;
  };

  void leaveOpen(const std::string &name, int64_t hint);
  Handle declare(const std::string &name, const std::string &dtype,
                 const std::vector<Factors> &shape, bool isParam);
  Handle add(const std::string &op, const std::string &name,
             const nanobind::dict &keys);
  void addOutput(const std::string &name, const Handle &tensor);

  /// Hands the module and its context over. Nothing can be added afterwards.
  Model finish(CompileOptions options);

private:
  class Arguments;

  ModelBuilder &getBuilder();
  mlir::Location locate(const std::string &name);
  mlir::Value lookUp(const Handle &tensor) const;
  Size multiply(const Factors &factors, mlir::Location loc);
  Handle define(const std::string &name, mlir::Value value);

  std::unique_ptr<mlir::MLIRContext> context =
      std::make_unique<mlir::MLIRContext>(
          mlir::MLIRContext::Threading::DISABLED);
  std::unique_ptr<ModelBuilder> builder =
      std::make_unique<ModelBuilder>(mlir::UnknownLoc::get(context.get()));
  llvm::StringMap<mlir::Value> values;
  llvm::DenseMap<mlir::Value, llvm::StringRef> names;
};

/// `error` is the class from which Python's `Refusal` derives.
void bindPythonModel(nanobind::module_ &module, nanobind::handle error);

} // namespace fuser

#endif // FUSER_TOOLS_PYTHON_PYTHONMODEL_H
