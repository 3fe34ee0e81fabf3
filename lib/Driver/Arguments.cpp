//===- Arguments.cpp - A model's data, from files or generated ------------===//

#include "fuser/Driver/Signature.h"
#include "fuser/Support/Safetensors.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace fuser;

/// Sets `rows` from the first tensor of the file that has an open size.
static Expected<Tensor> readTensor(const SafetensorsFile &file,
                                   const ArgumentSpec &argument,
                                   std::optional<int64_t> &rows) {
  SmallVector<int64_t> shape;
  for (Extent size : argument.shape)
    shape.push_back(size.isStatic() ? size.constant : rows.value_or(-1));
  Expected<Tensor> tensor = file.get(argument.name, argument.type, shape);
  if (tensor)
    for (auto [wanted, found] : zip(shape, tensor->getShape()))
      if (wanted < 0)
        rows = found;
  return tensor;
}

static Expected<Tensor> generateTensor(const ArgumentSpec &argument,
                                       int64_t rows) {
  SmallVector<int64_t> shape;
  for (Extent size : argument.shape)
    shape.push_back(size.at(rows));
  return generateUniform(argument.type, shape, argument.range.first,
                         argument.range.second, xxh3_64bits(argument.name));
}

static Expected<std::vector<Tensor>>
loadTensors(ArrayRef<ArgumentSpec> arguments, StringRef path,
            std::optional<int64_t> &rows, int64_t rowsHint) {
  std::optional<SafetensorsFile> file;
  if (!path.empty())
    if (Error error = SafetensorsFile::open(path).moveInto(file))
      return error;

  std::vector<Tensor> tensors;
  for (const ArgumentSpec &argument : arguments) {
    Expected<Tensor> tensor =
        argument.builtIn ? *argument.builtIn
        : file           ? readTensor(*file, argument, rows)
                         : generateTensor(argument, rows.value_or(rowsHint));
    if (!tensor)
      return tensor.takeError();
    tensors.push_back(*tensor);
  }
  return tensors;
}

Expected<Arguments> fuser::loadArguments(const Signature &signature,
                                         StringRef inputsPath,
                                         StringRef weightsPath) {
  Arguments arguments;
  std::optional<int64_t> rows;
  if (Error error =
          loadTensors(signature.inputs, inputsPath, rows, signature.rowsHint)
              .moveInto(arguments.inputs))
    return error;
  rows = arguments.rows = rows.value_or(signature.rowsHint);
  if (Error error =
          loadTensors(signature.params, weightsPath, rows, signature.rowsHint)
              .moveInto(arguments.params))
    return error;
  return arguments;
}
