//===- Progress.h - A line that says what is going on -----------*- C++ -*-===//

#ifndef FUSER_TOOLS_PROGRESS_H
#define FUSER_TOOLS_PROGRESS_H

#include <string>

namespace fuser {

/// Shows a line on standard error while it lives, if that is a terminal.
class Progress {
public:
  explicit Progress(std::string task);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  /// Takes the share of the task that is done, from 0 to 1.
  void report(double share);

private:
  std::string task;
  int shownPercent = 0;
};

} // namespace fuser

#endif // FUSER_TOOLS_PROGRESS_H
