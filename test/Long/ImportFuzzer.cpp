//===- ImportFuzzer.cpp - Any bytes as a model file -----------------------===//
//
// The importer must give one located error, or else a valid module that the
// interpreter can run.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Import/Import.h"
#include "fuser/Interpreter/Interpreter.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace fuser;

static constexpr int64_t kRows = 3;

static void require(bool holds, const char *what) {
  if (!holds)
    llvm::reportFatalInternalError(what);
}

static Shape getShape(Value value) {
  Shape shape(shapeOf(value));
  llvm::replace(shape, ShapedType::kDynamic, kRows);
  return shape;
}

static bool isSmall(Value value) {
  Shape shape = getShape(value);
  llvm::replace(shape, int64_t{0}, int64_t{1});
  return countElements(shape).value_or(INT64_MAX) <= 2048;
}

static void runIfSmall(func::FuncOp function) {
  if (!llvm::all_of(function.getArguments(), isSmall))
    return;
  for (Operation &op : function.front())
    if (!llvm::all_of(op.getResults(), isSmall))
      return;
  SmallVector<Tensor> arguments;
  for (Value argument : function.getArguments())
    arguments.push_back(llvm::cantFail(generateUniform(
        getDType(argument.getType()), getShape(argument), -1, 1, 0)));
  require(succeeded(interpret(function, arguments)), "the model does not run");
}

static void import(StringRef text, const ImportOptions &options,
                   MLIRContext &context) {
  int errors = 0;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    require(diagnostic.getLocation()->findInstanceOf<FileLineColLoc>() !=
                nullptr,
            "an error has no place");
    ++errors;
  });
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(text, "model.json", false), SMLoc());
  OwningOpRef<ModuleOp> module = importModel(sources, &context, options);
  require(errors == (module ? 0 : 1), "not exactly one error for a refusal");
  if (!module)
    return;
  require(succeeded(verify(*module)), "the module is not valid");
  runIfSmall(module->lookupSymbol<func::FuncOp>("forward"));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // A context is slow to make, but it keeps every name and type that it meets.
  static std::unique_ptr<MLIRContext> context;
  static int runs = 0;
  if (runs++ % 2000 == 0)
    context = std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED);

  StringRef text(reinterpret_cast<const char *>(data), size);
  import(text, {}, *context);
  import(text, {.dynamicSizes = {"batch"}}, *context);
  return 0;
}
