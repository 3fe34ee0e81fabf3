//===- CommandLine.cpp - Parses and runs a command ------------------------===//

#include "CommandLine.h"

#include "Commands.h"
#include "fuser/Driver/Gpu.h"
#include "fuser/Driver/Options.h"
#include "fuser/Support/Spelling.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace fuser;

static constexpr StringLiteral kOverview =
    R"(fuser compiles the chains of ops around linear layers to CUDA.

Usage: fuser [COMMAND] MODEL [options]

MODEL is a .json model, MLIR text (.mlir) or MLIR bytecode.

Commands:
  compile   Write the program (the default; needs no GPU)
  explain   Show the rules that fired, the chances left and the kernels
  run       Run the rewritten program
  check     Compare the rewritten program with the model in f64
  bench     Time prepare and forward on the GPU
  export    Write a ModelNew file for a PyTorch file (Python package only)

'fuser COMMAND --help' lists a command's options, and 'fuser --version' prints
the version. The exit status is 0 for success, 1 for a refused input or a failed
check, and 2 for wrong usage.
)";

namespace {
enum ExitStatus : uint8_t { kSuccess, kRefused, kWrongUsage };

enum class DeviceKind : uint8_t { Present, Cpu, Cuda };

/// Lists the choices when it refuses a value.
template <typename Enum>
struct ChoiceParser : cl::parser<Enum> {
  using cl::parser<Enum>::parser;

  bool parse(cl::Option &option, StringRef name, StringRef text, Enum &value) {
    if (this->findOption(text) != this->getNumOptions())
      return cl::parser<Enum>::parse(option, name, text, value);
    errs() << "fuser: error: --" << option.ArgStr << " takes ";
    interleave(
        seq(this->getNumOptions()), errs(),
        [&](unsigned index) { errs() << this->getOption(index); }, "|");
    errs() << ", not " << quote(text) << '\n';
    return true;
  }
};

template <typename Enum>
using Choice = cl::opt<Enum, /*ExternalStorage=*/false, ChoiceParser<Enum>>;

struct Flags {
  cl::SubCommand compile{"compile", "Write the program"};
  cl::SubCommand explain{"explain", "Show what the compiler did, and why"};
  cl::SubCommand run{"run", "Run the rewritten program"};
  cl::SubCommand check{"check", "Compare the program with the model in f64"};
  cl::SubCommand bench{"bench", "Time prepare and forward on the GPU"};
  cl::SubCommandGroup all{&compile, &explain, &run, &check, &bench};
  cl::SubCommandGroup withData{&run, &check};

  cl::opt<std::string> model{cl::Positional, cl::sub(all), cl::desc("MODEL")};
  cl::list<std::string> sizes{"size", cl::sub(all), cl::value_desc("NAME=N"),
                              cl::desc("Override a size (repeatable)")};
  cl::opt<std::string> dynamic{
      "dynamic", cl::sub(all), cl::value_desc("NAME"),
      cl::desc("Leave a size that counts rows open until run time")};
  Choice<Precision> precision{
      "precision", cl::sub(all), cl::init(Precision::Fp32),
      cl::desc("How f32 products are computed"),
      cl::values(clEnumValN(Precision::Fp32, "fp32",
                            "fp32's accuracy on tensor cores (default)"),
                 clEnumValN(Precision::Tf32, "tf32", "11 significant bits"),
                 clEnumValN(Precision::Ieee, "ieee", "Plain fp32 arithmetic"))};
  cl::opt<std::string> arch{
      "arch", cl::sub(all), cl::value_desc("sm_NN"),
      cl::desc("The GPU to compile for (default: the one present, or sm_90)")};
  cl::list<std::string> disabledRules{
      "disable-rule", cl::sub(all), cl::value_desc("NAME|all"),
      cl::CommaSeparated, cl::desc("Keep a rule from firing (repeatable)")};
  cl::opt<std::string> dumpFolder{
      "dump-dir", cl::sub(all), cl::value_desc("DIR"),
      cl::desc("Write the IR after each pass, and the kernels")};

  cl::opt<std::string> output{"o", cl::sub(compile), cl::sub(run),
                              cl::value_desc("FILE"),
                              cl::desc("Write the result to a file")};
  Choice<Format> format{
      "emit", cl::sub(compile), cl::init(Format::Cuda),
      cl::desc("What to write"),
      cl::values(
          clEnumValN(Format::Cuda, "cuda", "A standalone .cu file (default)"),
          clEnumValN(Format::Mlir, "mlir", "The simplified model"),
          clEnumValN(Format::Linalg, "linalg", "The same, in upstream's ops"),
          clEnumValN(Format::Torch, "torch", "A Python file with ModelNew"))};
  cl::opt<std::string> constants{
      "constants", cl::sub(compile), cl::value_desc("FILE"),
      cl::desc("Write an MLIR model's constants as safetensors")};
  cl::opt<bool> json{"json", cl::sub(explain), cl::sub(bench),
                     cl::desc("Print JSON")};
  cl::opt<std::string> weights{
      "weights", cl::sub(withData), cl::value_desc("FILE"),
      cl::desc("Safetensors of the parameters (default: generated)")};
  cl::opt<std::string> inputs{
      "inputs", cl::sub(withData), cl::value_desc("FILE"),
      cl::desc("Safetensors of the inputs (default: generated)")};
  Choice<DeviceKind> device{
      "device",
      cl::sub(withData),
      cl::sub(bench),
      cl::init(DeviceKind::Present),
      cl::desc("Where to run (default: the GPU, if there is one)"),
      cl::values(clEnumValN(DeviceKind::Cpu, "cpu", "The interpreter"),
                 clEnumValN(DeviceKind::Cuda, "cuda", "The GPU"))};
};

/// What the flags say, once they have been checked.
struct Settings {
  ImportOptions import;
  std::optional<int> arch;
};
} // namespace

static Expected<Settings> checkUsage(const Flags &flags) {
  if (flags.model.empty())
    return createStringError("no model was given; see 'fuser --help'");
  if (flags.bench && flags.device == DeviceKind::Cpu)
    return createStringError("bench runs only on a GPU");
  if (!flags.constants.empty() &&
      (flags.format == Format::Mlir || flags.format == Format::Linalg))
    return createStringError("--constants needs --emit cuda or torch");
  if (!flags.constants.empty() &&
      flags.constants == (flags.output.empty() ? "-" : flags.output.getValue()))
    return createStringError("--constants needs a file of its own");

  Settings settings;
  settings.import.dynamicSize = flags.dynamic;
  for (StringRef size : flags.sizes) {
    auto [name, number] = size.rsplit('=');
    int64_t &value = settings.import.sizes[name.str()];
    if (number.getAsInteger(10, value) || value < 0)
      return createStringError("--size takes NAME=N, with a whole number of "
                               "at least 0, not " +
                               quote(size));
  }
  if (flags.arch.getNumOccurrences())
    if (Error error = parseArch(flags.arch).moveInto(settings.arch))
      return error;
  if (Error error = checkRuleNames(flags.disabledRules))
    return error;
  return settings;
}

/// The GPU to run on, if the command needs one or can use one.
static Expected<std::optional<Device>> chooseDevice(const Flags &flags) {
  if (flags.compile || flags.explain || flags.device == DeviceKind::Cpu)
    return std::nullopt;
  if (flags.bench || flags.device == DeviceKind::Cuda)
    return queryDevice();
  return expectedToOptional(queryDevice());
}

static Error runCommand(const Flags &flags, const Settings &settings) {
  Expected<std::unique_ptr<MemoryBuffer>> file = Model::loadFile(flags.model);
  if (!file)
    return file.takeError();
  RunOptions run{.inputsPath = flags.inputs, .weightsPath = flags.weights};
  if (Error error = chooseDevice(flags).moveInto(run.device))
    return error;

  Target target;
  if (run.device)
    target = {run.device->arch, run.device->multiprocessors};
  else if (!settings.arch &&
           (flags.explain ||
            (flags.compile &&
             (flags.format == Format::Cuda || flags.format == Format::Torch))))
    target = findPresentTarget();
  target.arch = settings.arch.value_or(target.arch);
  target.precision = flags.precision;

  Expected<Model> model =
      Model::read(std::move(*file), settings.import,
                  {target,
                   {flags.disabledRules.begin(), flags.disabledRules.end()},
                   flags.dumpFolder});
  if (!model)
    return model.takeError();
  if (flags.explain)
    return runExplain(*model, flags.json);
  if (flags.run)
    return runModel(*model, run, flags.output);
  if (flags.check)
    return runCheck(*model, run, flags.precision);
  if (flags.bench)
    return runBench(*model, *run.device, flags.json);
  return runCompile(*model, flags.format,
                    flags.output.empty() ? StringRef("-") : flags.output,
                    flags.constants);
}

static int report(Error error, ExitStatus status) {
  outs().flush();
  bool isLocated = error.isA<DiagnosticError>();
  errs() << (isLocated ? "" : "fuser: error: ") << toString(std::move(error))
         << '\n';
  return status;
}

/// Makes `fuser MODEL` into `fuser compile MODEL`.
static Error insertCommand(std::vector<std::string> &arguments) {
  static constexpr StringRef kCommands[] = {"compile", "explain", "run",
                                            "check", "bench"};
  StringRef first = arguments[1];
  if (is_contained(kCommands, first))
    return Error::success();
  if (first == "export")
    return createStringError("export needs PyTorch: install the Python "
                             "package, and run 'mlir-fuser export'");
  if (!first.starts_with("-") && !first.contains('.') &&
      !sys::fs::exists(first))
    return createStringError("no command or file is named " + quote(first) +
                             suggest(first, kCommands));
  arguments.insert(arguments.begin() + 1, "compile");
  return Error::success();
}

int fuser::runCommandLine(std::vector<std::string> arguments,
                          const char *version) {
  if (arguments.size() < 2) {
    errs() << kOverview;
    return kWrongUsage;
  }
  if (is_contained({"-h", "--help", "help"}, arguments[1])) {
    outs() << kOverview;
    return kSuccess;
  }
  if (is_contained(arguments, "--version")) {
    outs() << "fuser " << version << '\n';
    return kSuccess;
  }
  if (Error error = insertCommand(arguments))
    return report(std::move(error), kWrongUsage);

  static Flags flags;
  auto argv = map_to_vector(
      arguments, [](const std::string &text) { return text.c_str(); });
  if (!cl::ParseCommandLineOptions(argv.size(), argv.data(), "", &errs()))
    return kWrongUsage;
  Expected<Settings> settings = checkUsage(flags);
  if (!settings)
    return report(settings.takeError(), kWrongUsage);
  if (Error error = runCommand(flags, *settings))
    return report(std::move(error), kRefused);

  outs().flush();
  if (std::error_code code = outs().error()) {
    outs().clear_error();
    return report(createFileError("standard output", code), kRefused);
  }
  return kSuccess;
}
