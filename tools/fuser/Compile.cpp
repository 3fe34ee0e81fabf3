//===- Compile.cpp - fuser compile and fuser explain ----------------------===//

#include "Commands.h"
#include "fuser/Codegen/CudaFile.h"
#include "fuser/Codegen/TorchFile.h"
#include "fuser/Support/OutputFile.h"
#include "fuser/Support/Safetensors.h"

using namespace llvm;
using namespace fuser;

static Error writeConstants(const Signature &signature, StringRef path) {
  std::vector<NamedTensor> constants;
  for (const ArgumentSpec &param : signature.params)
    if (param.builtIn)
      constants.push_back({param.name, *param.builtIn});
  if (!path.empty())
    return writeSafetensors(path, constants);
  if (!constants.empty())
    errs() << "fuser: the program takes the model's constants as parameters; "
              "--constants FILE writes them\n";
  return Error::success();
}

Error fuser::runCompile(Model &model, Format format, StringRef outputPath,
                        StringRef constantsPath) {
  if (format == Format::Mlir || format == Format::Linalg) {
    Expected<std::string> text =
        model.printSimplified(format == Format::Linalg);
    if (!text)
      return text.takeError();
    return writeFile(outputPath, [&](raw_ostream &os) { os << *text; });
  }

  Expected<Signature> signature = model.getSignature();
  if (!signature)
    return signature.takeError();
  auto write = [&](function_ref<void(raw_ostream &)> print) {
    return writeFile(outputPath, print,
                     [&] { return writeConstants(*signature, constantsPath); });
  };
  if (format == Format::Cuda) {
    Expected<Program> program = model.compile();
    if (!program)
      return program.takeError();
    return write([&](raw_ostream &os) { printCudaFile(*program, os); });
  }
  Expected<TrackedProgram> tracked = model.compileTracked();
  if (!tracked)
    return tracked.takeError();
  return write([&](raw_ostream &os) {
    printTorchFile(*tracked, getRanges(signature->inputs),
                   getRanges(signature->params), os);
  });
}

Error fuser::runExplain(Model &model, bool asJson) {
  Expected<Explanation> explanation = model.explain();
  if (!explanation)
    return explanation.takeError();
  outs() << (asJson ? explanation->toJson() : explanation->toText());
  return Error::success();
}
