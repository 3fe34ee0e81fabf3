//===- Trial.cpp - Compiles, runs and judges one case ---------------------===//

#include "Trial.h"
#include "fuser/Codegen/Codegen.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Driver/Model.h"
#include "fuser/Interpreter/Interpreter.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Kernels/KernelTemplate.h"
#include "fuser/Kernels/Passes.h"
#include "fuser/Runtime/HostRun.h"
#include "fuser/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::test;
using llvm::Expected;

namespace {

class Trial {
public:
  Trial(const Case &model, MLIRContext &context)
      : model(model), context(context), module(model.import(context)) {
    for (const NamedTensor &named : model.makeData(context))
      tensors.push_back(named.tensor);
    for (auto [argument, tensor] :
         llvm::zip(getForward(*module).getArguments(), tensors))
      (isParamArgument(argument) ? arguments.params : arguments.inputs)
          .push_back(tensor);
    arguments.sizes = model.getOpenValues();
  }

  Outcome run(Stage stage) {
    noteOptions();
    noteOperators();
    if (llvm::Error error = runStages(stage))
      outcome.finding = {Verdict::Refused, llvm::toString(std::move(error))};
    return outcome;
  }

private:
  static func::FuncOp getForward(ModuleOp module) {
    return module.lookupSymbol<func::FuncOp>("forward");
  }

  void noteOptions() {
    auto precision = static_cast<int>(model.target.precision);
    outcome.reached = {
        "option sm_" + std::to_string(model.target.arch),
        std::array{"option fp32", "option tf32", "option ieee"}[precision],
        "option " + getName(tensors.front().getType()).str()};
    if (!model.hints.empty())
      outcome.reached.insert(model.hints.size() == 1
                                 ? "option dynamic"
                                 : "option several dynamic");
  }

  /// Notes each trait of a kernel's schedule, without its numbers.
  void noteSchedule(StringRef summary) {
    auto [name, traits] = summary.split(':').first.split(", ");
    for (StringRef trait : llvm::split(traits, ", ")) {
      std::string text = ("schedule " + name + ": ").str();
      for (StringRef word : llvm::split(trait, ' '))
        text +=
            (word.empty() || llvm::isDigit(word.front()) ? "N" : word.str()) +
            " ";
      if (!trait.empty())
        outcome.reached.insert(StringRef(text).rtrim().str());
    }
  }

  /// Notes what a kernel on the tensor cores has that its schedule does not
  /// say.
  void noteConvolution(PackedConvOp conv) {
    auto note = [&](bool holds, StringRef trait) {
      if (holds)
        outcome.reached.insert("convolution: " + trait.str());
    };
    ArrayRef<int64_t> input = shapeOf(conv.getInput());
    note(conv.getTransposed(), "transposed");
    note(input[1] != shapeOf(conv.getFilter())[1], "groups");
    note(ShapedType::isDynamic(input.front()), "open batch");
    note(ShapedType::isDynamicShape(input.drop_front(2)), "open axes");
    note(model.tensors.front().data > Data::Positive, "odd data");
    for (Operation &op : *conv->getBlock())
      note(isa<PoolOp, ReduceOp, ImageSumsOp>(op), op.getName().stripDialect());
  }

  /// Notes the operators that the model has for masks and attention.
  void noteOperators() {
    for (const llvm::json::Object &op : model.ops)
      if (StringRef name = *op.getString("op");
          llvm::is_contained({"scaled_dot_product_attention", "where",
                              "masked_fill", "arange", "expand"},
                             name))
        outcome.reached.insert("operator " + name.str());
  }

  /// Returns whether the results are right.
  bool record(StringRef stage, const Finding &finding) {
    if (finding.verdict > outcome.finding.verdict)
      outcome.finding = {finding.verdict, stage.str() + ": " + finding.message};
    return finding.verdict < Verdict::Wrong;
  }

  llvm::Error runStages(Stage stage) {
    Judge judge(model, getForward(*module), tensors);
    if (judge.isTelling())
      outcome.reached.insert("a result that is finite and not 0");
    Expected<Model> compiler = Model::read(
        llvm::MemoryBuffer::getMemBufferCopy(model.getText(), "model.json"),
        model.getImportOptions(), {model.target, model.disabledRules});
    if (!compiler)
      return compiler.takeError();

    Expected<Explanation> explanation = compiler->explain();
    if (!explanation)
      return explanation.takeError();
    for (const Explanation::Note &note : explanation->rewrites) {
      outcome.reached.insert("rule " + note.rule);
      if (StringRef(note.rule).starts_with("collapse-") ||
          note.rule == "merge-added-products")
        judge.allowRegroupedSums();
    }

    std::vector<Tensor> results;
    if (llvm::Error error = compiler->interpret(Version::Rewritten, arguments)
                                .moveInto(results))
      return error;
    if (!record("after the rules", judge.judge(results, false)) ||
        stage == Stage::Rules)
      return llvm::Error::success();

    for (const Explanation::Work &phase :
         {explanation->prepare, explanation->forward})
      for (StringRef summary : phase.kernels)
        noteSchedule(summary);
    if (llvm::Error error = interpretKernels().moveInto(results))
      return error;
    if (!record("after fusion", judge.judge(results, true)) ||
        stage == Stage::Kernels)
      return llvm::Error::success();

    Expected<Program> program = compiler->compile();
    if (!program)
      return program.takeError();
    Expected<Executable> executable = Executable::load(std::move(*program));
    if (!executable)
      return executable.takeError();
    if (llvm::Error error = runOnDevice(*executable, arguments.inputs,
                                        arguments.params, arguments.sizes)
                                .moveInto(results))
      return error;
    record("on the device", judge.judge(results, true));
    return llvm::Error::success();
  }

  /// Runs the IR that code generation reads.
  Expected<std::vector<Tensor>> interpretKernels() {
    std::string problem;
    ScopedDiagnosticHandler handler(
        &context, [&](Diagnostic &diagnostic) { problem = diagnostic.str(); });
    OwningOpRef<ModuleOp> fused = module->clone();
    PassManager passes(&context);
    SimplifyPassOptions options;
    llvm::append_range(options.disabledRules, model.disabledRules);
    options.allowsTf32 = model.target.precision == Precision::Tf32;
    options.allowsTf32InConvolutions =
        model.target.convolutionPrecision == Precision::Tf32;
    passes.addNestedPass<func::FuncOp>(createSimplifyPass(options));
    buildKernelPipeline(passes, model.target);
    if (failed(passes.run(*fused)))
      return llvm::createStringError(problem);
    fused->walk([&](GroupOp group) {
      outcome.reached.insert("template " + group.getKind().str());
      for (PackedConvOp conv : group.getOps<PackedConvOp>())
        noteConvolution(conv);
      for (PackedProductOp product : group.getOps<PackedProductOp>())
        if (product.getWindows())
          outcome.reached.insert("convolution: a product with windows");
    });

    func::FuncOp forward = getForward(*fused);
    if (!forward.getOps<ConcatOp>().empty())
      outcome.reached.insert("a concatenation in place");
    auto prepare = fused->lookupSymbol<func::FuncOp>(
        forward->getAttrOfType<FlatSymbolRefAttr>(
            FuserDialect::PrepareAttrHelper::getNameStr()));
    std::optional<SmallVector<Tensor>> results =
        interpret(prepare, arguments.params);
    if (results) {
      results->insert(results->begin(), arguments.inputs.begin(),
                      arguments.inputs.end());
      results = interpret(forward, *results);
    }
    if (!results)
      return llvm::createStringError(problem);
    return std::vector(results->begin(), results->end());
  }

  const Case &model;
  MLIRContext &context;
  OwningOpRef<ModuleOp> module;
  SmallVector<Tensor> tensors;
  Arguments arguments;
  Outcome outcome;
};

} // namespace

Outcome test::runTrial(const Case &model, Stage stage, MLIRContext &context) {
  return Trial(model, context).run(stage);
}

std::set<std::string> test::getGoals(Stage stage) {
  std::set<std::string> goals;
  if (stage == Stage::Rules)
    return goals;
  for (const std::string &rule : getRuleNames())
    goals.insert("rule " + rule);
  for (const KernelTemplate *kind : getTemplates())
    goals.insert("template " + kind->traits.name.str());
  return goals;
}
