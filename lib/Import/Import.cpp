//===- Import.cpp - From a model file to the fuser dialect ----------------===//

#include "fuser/Import/Import.h"
#include "Reader.h"
#include "fuser/Support/Limits.h"
#include "fuser/Support/Spelling.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace fuser;

namespace {

/// Hands the sections of a model to its builder.
class Importer {
public:
  Importer(Reader &reader, const Json &model, ModelBuilder &builder)
      : reader(reader), model(model), builder(builder) {}

  OwningOpRef<ModuleOp> import(StringRef defaultName);

private:
  /// Returns the entries of a section, or none if it is absent.
  ArrayRef<Json> readSection(StringRef key, Json::Kind kind);
  std::array<double, 2> readRange(const Json &range);
  Value declare(const Json &declaration, bool isParam);
  bool importStep(const Json &object);
  /// Returns their place.
  Location importOutputs();

  Reader &reader;
  const Json &model;
  ModelBuilder &builder;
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

Value Importer::declare(const Json &declaration, bool isParam) {
  const Json *sizes = &declaration;
  std::string owner = "the tensor " + quote(declaration.key);
  if (declaration.kind == Json::Kind::Object &&
      reader.expectKeys(declaration, {"shape", "dtype", "range"}, owner))
    sizes = declaration.find("shape");
  if (!sizes)
    return reader.fail(declaration, owner + " needs a 'shape'");

  TensorDeclaration tensor = {declaration.key, reader.readShape(*sizes),
                              Float32Type::get(builder.getContext()), isParam};
  if (const Json *dtype = declaration.find("dtype"))
    tensor.elementType = reader.readElementType(*dtype);
  if (const Json *range = declaration.find("range"))
    tensor.range = readRange(*range);
  Value value = builder.declare(tensor, reader.locate(declaration.keyPosition),
                                reader.locate(sizes->position));
  reader.defineTensor(declaration.key, declaration.keyPosition, value);
  return value;
}

bool Importer::importStep(const Json &object) {
  if (!reader.expect(object, Json::Kind::Object, "an op"))
    return false;
  const Json *op = object.find("op"), *name = object.find("name");
  if (!op)
    reader.fail(object, "an op needs the key 'op'");
  if (!op || !reader.expect(*op, Json::Kind::String, "an op's name"))
    return false;
  const Operator *entry =
      builder.findOperator(op->string, reader.locate(op->position));
  if (!entry || (name && !reader.expect(*name, Json::Kind::String, "a string")))
    return false;
  Location loc = reader.locate(object.position);
  if (name)
    loc = NameLoc::get(StringAttr::get(loc.getContext(), name->string), loc);

  JsonArguments arguments(reader, object);
  previous = builder.add(op->string, *entry, arguments, loc, previous);
  if (name)
    reader.defineTensor(name->string, name->position, previous);
  return !reader.hasFailed();
}

Location Importer::importOutputs() {
  const Json *section = model.find("outputs");
  if (!section) {
    builder.addOutput("output", previous);
    return previous.getLoc();
  }
  llvm::StringSet<> names;
  for (const Json &name : readSection("outputs", Json::Kind::Array)) {
    builder.addOutput(name.string, reader.readTensor(name));
    if (!names.insert(name.string).second)
      reader.fail(name, "the output " + quote(name.string) + " appears twice");
    if (reader.hasFailed())
      break;
  }
  if (names.empty())
    reader.fail(*section, "a model needs at least one output");
  return reader.locate(section->position);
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

  for (const Json &input : inputs)
    previous = declare(input, /*isParam=*/false);
  for (const Json &param : params)
    declare(param, /*isParam=*/true);
  for (auto [position, size] :
       llvm::enumerate(builder.getExtents().getOpenSizes()))
    if (!reader.hasFailed() && !builder.hasOpenInput(position))
      reader.fail(*model.find("inputs"),
                  quote(size.name) + " cannot stay open: no input has it, "
                                     "apart from other open sizes");
  if (reader.hasFailed())
    return nullptr;
  if (inputs.size() > 1)
    previous = nullptr;
  for (const Json &step : steps)
    if (!importStep(step))
      return nullptr;
  Location end = importOutputs();
  return builder.finish(name ? name->string : defaultName, end,
                        ModelBuilder::UnusedWork::Keep);
}

OwningOpRef<ModuleOp> fuser::importModel(const llvm::SourceMgr &sources,
                                         MLIRContext *context,
                                         const ImportOptions &options) {
  const llvm::MemoryBuffer &file =
      *sources.getMemoryBuffer(sources.getMainFileID());
  StringRef path = file.getBufferIdentifier();
  auto fileName = StringAttr::get(context, path);
  auto locate = [&](Json::Position position) {
    return FileLineColLoc::get(fileName, position.line, position.column);
  };
  if (file.getBufferSize() > kMaxJsonBytes) {
    emitError(locate({}), "the file has ")
        << file.getBufferSize() << " bytes, past the limit of "
        << kMaxJsonBytes;
    return nullptr;
  }
  std::optional<Json> model = Json::parse(
      file.getBuffer(), [&](Json::Position position, const Twine &message) {
        emitError(locate(position), message);
      });
  if (!model)
    return nullptr;
  ModelBuilder builder(locate(model->position));
  Reader reader(builder, fileName, options);
  return Importer(reader, *model, builder).import(llvm::sys::path::stem(path));
}
