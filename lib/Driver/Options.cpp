//===- Options.cpp - Options as users spell them --------------------------===//

#include "fuser/Driver/Options.h"

#include "fuser/Runtime/Device.h"
#include "fuser/Support/Spelling.h"
#include "fuser/Transforms/Passes.h"

using namespace llvm;
using namespace fuser;

Expected<int> fuser::parseArch(StringRef text) {
  constexpr int kNewestArch = 999;
  StringRef digits = text;
  digits.consume_back("a");
  int arch = 0;
  if (!digits.consume_front("sm_") || digits.getAsInteger(10, arch) ||
      arch < kOldestArch || arch > kNewestArch)
    return createStringError("--arch takes sm_NN, from sm_80 on, not " +
                             quote(text));
  return arch;
}

Error fuser::checkRuleNames(ArrayRef<std::string> names) {
  std::vector<std::string> rules = getRuleNames();
  for (StringRef name : names) {
    if (name == "all" || is_contained(rules, name))
      continue;
    std::string nearest = suggest(name, to_vector_of<StringRef>(rules));
    return createStringError(
        "no rule is named " + quote(name) +
        (nearest.empty() ? "; the rules are " + join(rules, ", ") : nearest));
  }
  return Error::success();
}
