//===- ExplainOutput.cpp - An explanation as text and as JSON -------------===//

#include "fuser/Driver/Explain.h"
#include "fuser/Support/Quantity.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace fuser;
using llvm::ArrayRef;
using llvm::raw_ostream;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

/// The user's names are in `text`, and must not steer the terminal.
static void printLine(raw_ostream &os, unsigned indent, StringRef text) {
  os.indent(indent);
  for (char c : text) {
    if (llvm::isASCII(c) && !llvm::isPrint(c))
      os.write_escaped(StringRef(&c, 1));
    else
      os << c;
  }
  os << '\n';
}

static std::string formatFlops(int64_t flops) {
  return formatQuantity(static_cast<double>(flops), "FLOP");
}

static void printWork(raw_ostream &os, StringRef title,
                      const Explanation::Work &work, StringRef remark = "") {
  os << '\n'
     << title << ": " << formatFlops(work.flops) << remark << ", "
     << formatQuantity(static_cast<double>(work.bytes), "B") << " moved\n";
  for (const std::string &formula : work.formulas)
    printLine(os, 2, formula);
  for (auto [index, kernel] : llvm::enumerate(work.kernels))
    printLine(os, 2, "kernel " + std::to_string(index + 1) + ": " + kernel);
}

static void printNotes(raw_ostream &os, StringRef title,
                       ArrayRef<Explanation::Note> notes, bool namesRules) {
  if (!notes.empty())
    os << '\n' << title << ":\n";
  for (const Explanation::Note &note : notes) {
    std::string text;
    if (note.line != 0)
      text += "line " + std::to_string(note.line) + ": ";
    text += note.text;
    if (note.savedFlops > 0)
      text += ", which saves " + formatFlops(note.savedFlops);
    if (namesRules)
      text += " (" + note.rule + ")";
    printLine(os, 2, text);
  }
}

std::string Explanation::toText() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  printLine(os, 0, name);
  printWork(os, "As written", original);
  printNotes(os, "Rewrites", rewrites, true);
  if (rewrites.empty())
    os << "\nNo rule applies.\n";
  printNotes(os, "Passed over", missed, false);
  if (!prepare.formulas.empty() || !prepare.kernels.empty())
    printWork(os, "prepare, when the parameters change", prepare);

  std::string gain;
  double ratio =
      static_cast<double>(original.flops) / static_cast<double>(forward.flops);
  if (forward.flops > 0 && ratio >= 1.05)
    llvm::raw_string_ostream(gain) << llvm::format(
        ratio < 100 ? " (%.1f times less)" : " (%.0f times less)", ratio);
  printWork(os, "forward, on each call", forward, gain);
  return text;
}

//===----------------------------------------------------------------------===//
// JSON
//===----------------------------------------------------------------------===//

static llvm::json::Value toValue(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

std::string Explanation::toJson() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::json::OStream json(os, 2);

  auto writeLines = [&](StringRef key, ArrayRef<std::string> lines) {
    json.attribute(key, llvm::json::Array(llvm::map_range(lines, toValue)));
  };
  auto writeNotes = [&](StringRef key, ArrayRef<Note> notes,
                        StringRef textKey) {
    json.attributeArray(key, [&] {
      for (const Note &note : notes)
        json.object([&] {
          json.attribute("rule", toValue(note.rule));
          json.attribute(textKey, toValue(note.text));
          json.attribute("line", note.line);
          json.attribute("column", note.column);
          if (notes.data() == rewrites.data())
            json.attribute("saved_flops", note.savedFlops);
        });
    });
  };
  auto writeWork = [&](StringRef key, const Work &work) {
    json.attributeObject(key, [&] {
      json.attribute("flops", work.flops);
      json.attribute("bytes", work.bytes);
      if (&work != &original) {
        json.attribute("kernels", work.kernels.size());
        writeLines("kernel_summaries", work.kernels);
      }
      writeLines("formulas", work.formulas);
    });
  };

  json.object([&] {
    json.attribute("name", toValue(name));
    writeNotes("rewrites", rewrites, "summary");
    writeNotes("missed", missed, "reason");
    writeWork("original", original);
    writeWork("prepare", prepare);
    writeWork("forward", forward);
  });
  os << '\n';
  return text;
}
