//===- Import.cpp - From a model file to the fuser dialect ----------------===//

#include "fuser/Import/Import.h"
#include "Operators.h"
#include "fuser/Support/Limits.h"
#include "fuser/Support/Spelling.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

#include <cmath>

using namespace mlir;
using namespace fuser;

namespace {

/// Builds `@forward` from the sections of a model.
class Importer {
public:
  Importer(Reader &reader, const Json &model, MLIRContext *context)
      : reader(reader), model(model), builder(context),
        dialect(*context->getLoadedDialect<FuserDialect>()) {
    addElementwiseOperators(operators, *context);
    addProductOperators(operators);
    addReducingOperators(operators);
    addShapeOperators(operators);
  }

  OwningOpRef<ModuleOp> import(StringRef defaultName);

private:
  /// Returns the entries of a section, or none if it is absent.
  ArrayRef<Json> readSection(StringRef key, Json::Kind kind);
  std::array<double, 2> readRange(const Json &range);
  void declare(const Json &declaration, bool isParam);
  bool analyzeOpenSize();

  const Operator *findOperator(const Json &object);
  bool importStep(const Json &object);
  bool checkResult(ModelStep &step, Operation &op);
  void importOutputs();

  NamedAttribute getNameAttribute(StringRef name) {
    return {dialect.getNameAttrHelper().getName(), builder.getStringAttr(name)};
  }

  Reader &reader;
  const Json &model;
  OpBuilder builder;
  FuserDialect &dialect;
  Operators operators;

  func::FuncOp function;
  Block *body = nullptr;
  SmallVector<DictionaryAttr> argumentAttributes;
  /// The open dimension of the inputs, which is the function's row count.
  std::optional<Extent> rows;
  OpenShapes shapes;
  Value previous;
};

} // namespace

ArrayRef<Json> Importer::readSection(StringRef key, Json::Kind kind) {
  const Json *section = model.find(key);
  if (!section ||
      !reader.expect(*section, kind,
                     kind == Json::Kind::Array ? "a list" : "an object"))
    return {};
  return section->elements;
}

std::array<double, 2> Importer::readRange(const Json &range) {
  auto isNumber = [](const Json &bound) {
    return bound.kind == Json::Kind::Number;
  };
  const std::vector<Json> &bounds = range.elements;
  if (range.kind == Json::Kind::Array && bounds.size() == 2 &&
      llvm::all_of(bounds, isNumber) && bounds[0].number <= bounds[1].number)
    return {bounds[0].number, bounds[1].number};
  reader.fail(range, "a range is two numbers, the lower one first");
  return {};
}

void Importer::declare(const Json &declaration, bool isParam) {
  const Json *sizes = &declaration;
  std::string owner = "the tensor " + quote(declaration.key);
  if (declaration.kind == Json::Kind::Object &&
      reader.expectKeys(declaration, {"shape", "dtype", "range"}, owner))
    sizes = declaration.find("shape");
  if (!sizes) {
    reader.fail(declaration, owner + " needs a 'shape'");
    return;
  }
  Extents shape = reader.readShape(*sizes);
  const Json *dtype = declaration.find("dtype");
  Type type = dtype ? reader.readElementType(*dtype) : builder.getF32Type();
  for (Extent size : shape) {
    if (size.constant < 0)
      reader.fail(*sizes,
                  owner + " has a negative size: " + reader.format(shape));
    if (size.isStatic())
      continue;
    std::string open = quote(reader.getOpenSize()) + " cannot stay open: ";
    if (isParam)
      reader.fail(*sizes, open + "it is a size of the parameter " +
                              quote(declaration.key) +
                              ", so it does not count rows");
    if (rows && size != *rows)
      reader.fail(*sizes, open + "the inputs hold different multiples of it");
    rows = size;
  }
  if (reader.hasFailed())
    return;

  double bound = 1;
  if (isParam && shape.size() > 1)
    bound /= std::sqrt(std::max<int64_t>(shape.back().constant, 1));
  const Json *range = declaration.find("range");
  NamedAttrList attributes;
  attributes.append(getNameAttribute(declaration.key));
  attributes.append(dialect.getRangeAttrHelper().getName(),
                    builder.getDenseF64ArrayAttr(
                        range ? readRange(*range) : std::array{-bound, bound}));
  if (isParam)
    attributes.append(dialect.getParamAttrHelper().getName(),
                      builder.getUnitAttr());
  argumentAttributes.push_back(attributes.getDictionary(builder.getContext()));

  reader.defineTensor(
      declaration.key, declaration.keyPosition,
      body->addArgument(RankedTensorType::get(toTypeShape(shape), type),
                        reader.locate(declaration.keyPosition)));
}

bool Importer::analyzeOpenSize() {
  if (reader.getOpenSize().empty())
    return true;
  if (!rows) {
    reader.fail(
        *model.find("inputs"),
        quote(reader.getOpenSize()) +
            " cannot stay open: no input has it, so it does not count rows");
    return false;
  }
  dialect.getRowsHintAttrHelper().setAttr(
      function, builder.getI64IntegerAttr(rows->at(reader.getOpenSizeHint())));
  std::optional<ExtentAnalysis> analysis = ExtentAnalysis::create(function);
  if (analysis)
    shapes = {std::move(*analysis), rows->perRow};
  return analysis.has_value();
}

const Operator *Importer::findOperator(const Json &object) {
  if (!reader.expect(object, Json::Kind::Object, "an op"))
    return nullptr;
  const Json *name = object.find("op");
  if (!name)
    return reader.fail(object, "an op needs the key 'op'");
  if (!reader.expect(*name, Json::Kind::String, "an op's name"))
    return nullptr;
  if (name->string == "max" || name->string == "min")
    return reader.fail(*name, "PyTorch's " + quote(name->string) +
                                  " has several meanings; use 'a" +
                                  name->string + "' over a dimension, or '" +
                                  name->string + "imum' of two values");
  auto found = operators.find(name->string);
  if (found == operators.end())
    return reader.fail(
        *name, "unknown op " + quote(name->string) +
                   suggest(name->string,
                           llvm::to_vector(llvm::make_first_range(operators))));

  SmallVector<StringRef> keys = {"op", "name", "input"};
  keys.append(found->second.keys);
  return reader.expectKeys(object, keys, quote(name->string)) ? &found->second
                                                              : nullptr;
}

/// Checks what any op can get wrong: its size, and its use of the open size.
bool Importer::checkResult(ModelStep &step, Operation &op) {
  Value result = op.getResult(0);
  if (auto reshape = dyn_cast<ReshapeOp>(op);
      reshape && !isReshapable(shapeOf(reshape.getInput()), shapeOf(result))) {
    step.fail("input", "an empty tensor with an open size cannot be regrouped");
    return false;
  }
  return succeeded(shapes.analysis.update(&op)) &&
         reader.expectWithinLimits(step.object, shapes.of(result));
}

bool Importer::importStep(const Json &object) {
  const Operator *entry = findOperator(object);
  const Json *name = object.find("name");
  if (!entry || (name && !reader.expect(*name, Json::Kind::String, "a string")))
    return false;
  Location loc = reader.locate(object.position);
  if (name)
    loc = NameLoc::get(builder.getStringAttr(name->string), loc);

  Operation *before = body->empty() ? nullptr : &body->back();
  ModelStep step(reader, shapes, builder, object, loc, previous);
  previous = entry->import(step);
  if (reader.hasFailed())
    return false;
  for (Operation &op : llvm::make_range(
           before ? std::next(before->getIterator()) : body->begin(),
           body->end()))
    if (!checkResult(step, op))
      return false;
  if (name)
    reader.defineTensor(name->string, name->position, previous);
  return !reader.hasFailed();
}

void Importer::importOutputs() {
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> attributes;
  auto addResult = [&](StringRef name, Value value) {
    results.push_back(value);
    attributes.push_back(builder.getDictionaryAttr(getNameAttribute(name)));
  };
  llvm::StringSet<> names;
  for (const Json &name : readSection("outputs", Json::Kind::Array)) {
    addResult(name.string, reader.readTensor(name));
    if (!names.insert(name.string).second)
      reader.fail(name, "the output " + quote(name.string) + " appears twice");
    if (reader.hasFailed())
      return;
  }
  const Json *section = model.find("outputs");
  if (!section)
    addResult("output", previous);
  else if (results.empty())
    reader.fail(*section, "a model needs at least one output");

  func::ReturnOp::create(
      builder, section ? reader.locate(section->position) : previous.getLoc(),
      results);
  function.setFunctionType(builder.getFunctionType(
      body->getArgumentTypes(), ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttributes);
  function.setAllResultAttrs(attributes);
}

OwningOpRef<ModuleOp> Importer::import(StringRef defaultName) {
  if (!reader.expectKeys(
          model,
          {"name", "about", "sizes", "inputs", "params", "ops", "outputs"},
          "a model"))
    return nullptr;
  const Json *name = model.find("name");
  if (name)
    reader.expect(*name, Json::Kind::String, "a string");
  reader.defineSizes(model);
  ArrayRef<Json> inputs = readSection("inputs", Json::Kind::Object);
  ArrayRef<Json> params = readSection("params", Json::Kind::Object);
  ArrayRef<Json> steps = readSection("ops", Json::Kind::Array);
  if (inputs.empty())
    reader.fail(model, "a model needs at least one tensor in 'inputs'");
  if (steps.empty() && !model.find("outputs"))
    reader.fail(model, "a model needs at least one op in 'ops'");
  if (steps.size() > kMaxJsonOps)
    reader.fail(steps[kMaxJsonOps],
                "more ops than the limit of " + Twine(kMaxJsonOps));
  if (reader.hasFailed())
    return nullptr;

  Location loc = reader.locate(model.position);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  dialect.getNameAttrHelper().setAttr(
      *module, builder.getStringAttr(name ? name->string : defaultName));
  builder.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(builder, loc, "forward",
                                  builder.getFunctionType({}, {}));
  body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  for (const Json &input : inputs)
    declare(input, /*isParam=*/false);
  for (const Json &param : params)
    declare(param, /*isParam=*/true);
  if (reader.hasFailed() || !analyzeOpenSize())
    return nullptr;
  if (inputs.size() == 1)
    previous = body->getArgument(0);
  for (const Json &step : steps)
    if (!importStep(step))
      return nullptr;
  importOutputs();
  if (reader.hasFailed())
    return nullptr;

  // Folding views leaves some behind. The model's own unused work stays.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*body)))
    if (op.use_empty() && (op.hasTrait<View>() || isa<ConstantOp>(op)))
      op.erase();
  return module;
}

OwningOpRef<ModuleOp> fuser::importModel(const llvm::SourceMgr &sources,
                                         MLIRContext *context,
                                         const ImportOptions &options) {
  context->loadDialect<FuserDialect, arith::ArithDialect, func::FuncDialect>();
  const llvm::MemoryBuffer &file =
      *sources.getMemoryBuffer(sources.getMainFileID());
  StringRef path = file.getBufferIdentifier();
  Reader reader(StringAttr::get(context, path), options);
  if (file.getBufferSize() > kMaxJsonBytes)
    return reader.fail(Json::Position(),
                       "the file has " + Twine(file.getBufferSize()) +
                           " bytes, past the limit of " + Twine(kMaxJsonBytes));
  std::optional<Json> model = Json::parse(
      file.getBuffer(), [&](Json::Position position, const Twine &message) {
        reader.fail(position, message);
      });
  if (!model)
    return nullptr;
  return Importer(reader, *model, context).import(llvm::sys::path::stem(path));
}
