//===- MlirFile.cpp - Reads an MLIR model within the limits ---------------===//
//
// MLIR's parser, verifier and printer recurse without a bound, so depth is
// checked before each of them runs.
//
//===----------------------------------------------------------------------===//

#include "MlirFile.h"

#include "fuser/Support/Limits.h"
#include "fuser/Support/Tensor.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace fuser;

static LogicalResult refuseDepth(Location loc) {
  return emitError(loc, "nested deeper than the limit of ") << kMaxMlirDepth;
}

/// Drops a string, from after its opening quote.
static StringRef skipString(StringRef text) {
  while (true) {
    auto [inside, rest] = text.split('"');
    if ((inside.size() - inside.rtrim('\\').size()) % 2 == 0)
      return rest;
    text = rest;
  }
}

/// Returns where `text` first nests too deeply, or null. Each operator of an
/// affine expression is a level too: `mod` and `floordiv` go by their ends.
static const char *findDeepNesting(StringRef text) {
  size_t brackets = 0, operators = 0;
  while (!(text = text.substr(text.find_first_of("\"/([{<>}])+-*,:=dv")))
              .empty()) {
    const char *place = text.begin();
    auto isAny = [&](StringRef bytes) { return bytes.contains(*place); };
    text = text.drop_front();
    if (*place == '"')
      text = skipString(text);
    else if (*place == '/' && text.starts_with("/"))
      text = text.substr(text.find_first_of("\r\n"));
    else if ((*place == '-' && text.consume_front(">")) ||
             (isAny("<>") && text.consume_front("=")) || isAny(",:="))
      operators = 0;
    else if (isAny("([{<"))
      ++brackets;
    else if (isAny(")]}>"))
      brackets -= brackets != 0;
    else if (isAny("+-*") || (isAny("dv") && text.starts_with(" ")))
      ++operators;
    if (brackets + operators > kMaxMlirDepth)
      return place;
  }
  return nullptr;
}

LogicalResult fuser::verifyShapeLimits(Value value,
                                       ArrayRef<int64_t> expected) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type || !type.hasRank())
    return success();
  if (type.getShape().size() > kMaxRank)
    return emitError(value.getLoc(), "a rank of ")
           << type.getRank() << " is past the limit of " << kMaxRank;
  // An empty tensor counts as if it were not, since a reduction can fill it.
  SmallVector<int64_t> factors;
  for (int64_t size : expected.empty() ? type.getShape() : expected)
    factors.push_back(std::max<int64_t>(size, 1));
  if (countElements(factors).value_or(INT64_MAX) > kMaxElements)
    return emitError(value.getLoc(), "the shape ")
           << formatShape(type.getShape())
           << " is past the limit of 2^40 elements";
  return success();
}

namespace {

/// Holds parsed ops to the limits. Aliases and bytecode nest without brackets.
class LimitChecker {
public:
  explicit LimitChecker(Location file) : file(file) {}

  LogicalResult check(Block &block, size_t depth = 0);

private:
  /// The depth of an attribute or a type, or any number past the limit.
  template <typename Element>
  size_t measure(Element element, size_t above = 0);

  template <typename... Elements>
  bool isTooDeep(Elements... elements) {
    return ((measure(elements) > kMaxMlirDepth) || ...);
  }

  LogicalResult check(Value value) {
    return isTooDeep(value.getType(), Attribute(value.getLoc()))
               ? refuseDepth(file)
               : verifyShapeLimits(value);
  }

  Location file;
  size_t opCount = 0;
  DenseMap<const void *, size_t> depths;
};

} // namespace

template <typename Element>
size_t LimitChecker::measure(Element element, size_t above) {
  if (above > kMaxMlirDepth)
    return above;
  auto [known, isNew] = depths.try_emplace(element.getAsOpaquePointer(), 0);
  if (!isNew)
    return known->second;
  size_t depth = 0;
  auto visit = [&](auto part) {
    depth = std::max(depth, measure(part, above + 1) + 1);
  };
  element.walkImmediateSubElements(visit, visit);
  return depths[element.getAsOpaquePointer()] = depth;
}

LogicalResult LimitChecker::check(Block &block, size_t depth) {
  auto isRefused = [&](Value value) { return failed(check(value)); };
  if (llvm::any_of(block.getArguments(), isRefused))
    return failure();
  for (Operation &op : block) {
    if (isTooDeep(Attribute(op.getLoc())))
      return refuseDepth(file);
    if (depth > kMaxMlirDepth || isTooDeep(Attribute(op.getAttrDictionary())))
      return refuseDepth(op.getLoc());
    if (++opCount > kMaxMlirOps)
      return emitError(op.getLoc(), "more ops than the limit of ")
             << kMaxMlirOps;
    if (llvm::any_of(op.getResults(), isRefused))
      return failure();
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        if (failed(check(nested, depth + 1)))
          return failure();
  }
  return success();
}

static LogicalResult checkText(const llvm::SourceMgr &sources, StringRef text,
                               FileLineColLoc file) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return emitError(file, "the file is in UTF-16; save it as UTF-8");
  // The parser would take a zeroed part of the file for spaces.
  if (size_t zero = text.find('\0'); zero != StringRef::npos)
    return emitError(file, "bad MLIR: a zero byte, at offset ") << zero;
  const char *place = findDeepNesting(text);
  if (!place)
    return success();
  auto [line, column] = sources.getLineAndColumn(SMLoc::getFromPointer(place));
  return refuseDepth(FileLineColLoc::get(file.getFilename(), line, column));
}

OwningOpRef<ModuleOp> fuser::parseMlirFile(const llvm::SourceMgr &sources,
                                           MLIRContext *context) {
  const llvm::MemoryBuffer &buffer =
      *sources.getMemoryBuffer(sources.getMainFileID());
  StringRef bytes = buffer.getBuffer(), path = buffer.getBufferIdentifier();
  auto file = FileLineColLoc::get(context, path, 0, 0);
  auto refuse = [&](const Twine &message) {
    emitError(file, message);
    return nullptr;
  };
  if (bytes.size() > kMaxMlirBytes)
    return refuse("the file is past the limit of " + Twine(kMaxMlirBytes) +
                  " bytes");
  bytes.consume_front("\xEF\xBB\xBF");
  if (!isBytecode(buffer) && failed(checkText(sources, bytes, file)))
    return nullptr;

  Block block;
  if (failed(parseSourceString(
          bytes, &block, ParserConfig(context, /*verifyAfterParse=*/false),
          path)))
    return isBytecode(buffer) ? refuse("the bytecode is truncated, damaged or "
                                       "from a newer MLIR")
                              : nullptr;
  if (block.empty())
    return refuse("the file is empty");
  if (failed(LimitChecker(file).check(block)))
    return nullptr;
  OwningOpRef<ModuleOp> module =
      mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
          &block, context, file);
  return module && succeeded(verify(*module)) ? std::move(module) : nullptr;
}
