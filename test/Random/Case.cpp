//===- Case.cpp - A model, its data and the options to run it with --------===//

#include "Case.h"
#include "fuser/Interpreter/Interpreter.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

#include <cmath>

using namespace llvm;
using namespace fuser;
using namespace fuser::test;

static std::string print(json::Value value) { return formatv("{0}", value); }

std::string Case::getText() const {
  json::Object namedSizes;
  for (const auto &[name, size] : sizes)
    namedSizes[name] = size;
  std::vector<std::string> inputs, params, steps;
  for (const Declaration &tensor : tensors) {
    json::Value spec = json::Array(tensor.shape);
    if (tensor.type != DType::F32)
      spec = json::Object{{"shape", spec}, {"dtype", getName(tensor.type)}};
    (tensor.isParam ? params : inputs)
        .push_back(print(tensor.name) + ": " + print(spec));
  }
  for (const json::Object &op : ops)
    steps.push_back(print(json::Object(op)));
  return "{\"sizes\": " + print(std::move(namedSizes)) + ",\n \"inputs\": {" +
         join(inputs, ", ") + "},\n \"params\": {" + join(params, ", ") +
         "},\n \"ops\": [\n  " + join(steps, ",\n  ") +
         "],\n \"outputs\": " + print(json::Array(outputs)) + "}\n";
}

ImportOptions Case::getImportOptions() const {
  return rowsHint ? ImportOptions{{{"batch", *rowsHint}}, "batch"}
                  : ImportOptions();
}

std::string Case::getFlags() const {
  std::string flags = formatv(
      "--arch sm_{0} --precision {1}", target.arch,
      std::array{"fp32", "tf32", "ieee"}[static_cast<int>(target.precision)]);
  if (rowsHint)
    flags += formatv(" --dynamic batch --size batch={0}", *rowsHint);
  for (const std::string &rule : disabledRules)
    flags += " --disable-rule " + rule;
  return flags;
}

mlir::OwningOpRef<mlir::ModuleOp>
Case::import(mlir::MLIRContext &context) const {
  mlir::ScopedDiagnosticHandler quiet(&context, [](mlir::Diagnostic &) {});
  SourceMgr sources;
  sources.AddNewSourceBuffer(
      MemoryBuffer::getMemBufferCopy(getText(), "model.json"), SMLoc());
  return importModel(sources, &context, getImportOptions());
}

static Tensor makeTensor(const Declaration &declaration,
                         ArrayRef<int64_t> shape) {
  Tensor tensor = cantFail(Tensor::allocate(declaration.type, shape));
  int64_t count = tensor.getElementCount(),
          columns = shape.empty() ? 1 : shape.back();
  if (count == 0)
    return tensor;
  Random random(declaration.seed);
  bool isHalf = declaration.type == DType::F16;
  auto makeScales = [&](Data kind, int64_t length) {
    std::vector<double> scales(length, 1);
    if (declaration.data == kind)
      for (double &scale : scales)
        scale = std::pow(isHalf ? 30 : 1e6, random.getSigned());
    return scales;
  };
  std::vector<double> rowScales =
      makeScales(Data::RowsOfUnlikeScale, count / columns);
  std::vector<double> columnScales =
      makeScales(Data::ColumnsOfUnlikeScale, columns);
  double scale =
      declaration.isParam && shape.size() > 1 ? 1 / std::sqrt(columns) : 1;
  if (declaration.data == Data::Tiny)
    scale *= isHalf ? 1e-3 : random.pick({1e-8, 1e-15, 1e-30});
  if (declaration.data == Data::Huge)
    scale *= isHalf ? 1e3 : random.pick({1e6, 1e12, 1e30});

  for (int64_t index = 0; index < count; ++index) {
    double value = random.getSigned();
    if (declaration.data == Data::Positive)
      value = 1.25 + 0.75 * value;
    if (declaration.data == Data::Offset)
      value += 1000;
    if (declaration.data == Data::Sparse &&
        (index % columns % 3 == 1 || random.percent(60)))
      value = 0;
    tensor.set(index, value * scale * rowScales[index / columns] *
                          columnScales[index % columns]);
  }
  if (declaration.data == Data::NotFinite) {
    for (int64_t left = 1 + random.below(3); left > 0; --left) {
      int64_t index = random.below(count);
      tensor.set(index, random.pick<double>({NAN, HUGE_VAL, -HUGE_VAL}));
    }
  }
  return tensor;
}

std::vector<NamedTensor> Case::makeData() const {
  std::vector<NamedTensor> data;
  for (bool isParam : {false, true}) {
    for (const Declaration &tensor : tensors) {
      if (tensor.isParam != isParam)
        continue;
      SmallVector<int64_t> shape;
      for (const json::Value &size : tensor.shape)
        shape.push_back(size.getAsString() ? sizes.at(size.getAsString()->str())
                                           : *size.getAsInteger());
      data.push_back({tensor.name, makeTensor(tensor, shape)});
    }
  }
  return data;
}

std::vector<NamedTensor>
Case::evaluateExactly(mlir::MLIRContext &context) const {
  auto arguments = map_to_vector(
      makeData(), [](const NamedTensor &named) { return named.tensor; });
  SmallVector<Tensor> exact =
      *interpret(import(context)->lookupSymbol<mlir::func::FuncOp>("forward"),
                 arguments, {Rounding::None});
  std::vector<NamedTensor> results;
  for (auto [name, tensor] : zip_equal(outputs, exact))
    results.push_back({name, tensor});
  return results;
}
