//===- Progress.cpp - A line that says what is going on -------------------===//

#include "Progress.h"

#include "llvm/ADT/Twine.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace fuser;

static void replaceLine(const Twine &text) {
  if (errs().is_displayed())
    errs() << ("\r\033[K" + text).str();
}

Progress::Progress(std::string task) : task(std::move(task)) {
  replaceLine(this->task + "...");
}

Progress::~Progress() { replaceLine(""); }

void Progress::report(double share) {
  auto percent = static_cast<int>(100 * share);
  if (percent != std::exchange(shownPercent, percent))
    replaceLine(task + "... " + Twine(percent) + "%");
}
