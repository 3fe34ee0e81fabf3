//===- Templates.cpp - The embedded CUDA headers --------------------------===//

#include "fuser/Codegen/Templates.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"

using namespace llvm;
using namespace fuser;

StringRef fuser::getTemplate(StringRef name) {
  static constexpr std::pair<StringLiteral, StringLiteral> templates[] = {
#include "fuser/Codegen/Templates.inc"
  };
  for (auto [candidate, text] : templates)
    if (candidate == name)
      return text;
  reportFatalInternalError("no template is named " + name);
}

void fuser::addTemplate(StringRef name, std::vector<Header> &headers) {
  if (any_of(headers,
             [&](const Header &header) { return header.name == name; }))
    return;
  StringRef text = getTemplate(name);
  for (StringRef line : split(text, '\n'))
    if (line.consume_front("#include \""))
      addTemplate(line.split('"').first, headers);
  headers.push_back({name.str(), text.str()});
}
