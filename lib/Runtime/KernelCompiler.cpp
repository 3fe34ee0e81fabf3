//===- KernelCompiler.cpp - NVRTC behind a disk cache ---------------------===//

#include "fuser/Runtime/KernelCompiler.h"

#include "DiskCache.h"
#include "Nvrtc.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <chrono>
#include <mutex>

using namespace fuser;
using namespace llvm;

namespace {
/// What this process has compiled or read, so that it compiles nothing twice
/// even with no disk to write to.
struct ProcessCache {
  std::mutex mutex;
  StringMap<CompiledKernel> kernels;
  CompileStatistics statistics;
};

struct Job {
  std::string key;
  TranslationUnit unit;
};
} // namespace

static ProcessCache &getProcessCache() {
  static ProcessCache cache;
  return cache;
}

CompileStatistics fuser::getCompileStatistics() {
  ProcessCache &cache = getProcessCache();
  std::scoped_lock lock(cache.mutex);
  return cache.statistics;
}

static TranslationUnit getUnit(const Kernel &kernel, ArrayRef<Header> headers,
                               int arch, CodeFormat format,
                               const Nvrtc &nvrtc) {
  TranslationUnit unit{kernel.name + ".cu", kernel.getSource(), {}, {}, format};

  // Leaving out the other kernels' headers lets programs share this kernel.
  for (const Header &header : reverse(headers)) {
    std::string quoted = '"' + header.name + '"';
    if (StringRef(unit.source).contains(quoted) ||
        any_of(unit.headers, [&](const Header *user) {
          return StringRef(user->text).contains(quoted);
        }))
      unit.headers.push_back(&header);
  }
  sort(unit.headers,
       [](const Header *a, const Header *b) { return a->name < b->name; });

  bool isCubin = format == CodeFormat::Cubin;
  unit.flags = {formatv("-arch={0}_{1}{2}", isCubin ? "sm" : "compute", arch,
                        isCubin && Target{arch}.isHopper() ? "a" : ""),
                "-std=c++17",
                // NVRTC would take some generic lambdas for host code.
                "-default-device", "-lineinfo"};
  if (isCubin)
    unit.flags.emplace_back("-Xptxas=-v");
  if (kernel.compilesQuickly && nvrtc.version.getMajor() >= 13)
    unit.flags.emplace_back("--Ofast-compile=min");
  return unit;
}

static std::string getKey(const TranslationUnit &unit, const Nvrtc &nvrtc) {
  BLAKE3 hasher;
  auto add = [&](StringRef text) {
    hasher.update(utostr(text.size()) + ":");
    hasher.update(text);
  };
  add(nvrtc.version.getAsString());
  add(nvrtc.build);
  add(join(unit.flags, " "));
  add(unit.fileName);
  add(unit.source);
  for (const Header *header : unit.headers) {
    add(header->name);
    add(header->text);
  }
  return toHex(hasher.final<20>(), /*LowerCase=*/true);
}

static Error compileAll(ArrayRef<Job> jobs, const Nvrtc &nvrtc,
                        const DiskCache &disk) {
  ProcessCache &cache = getProcessCache();
  auto start = std::chrono::steady_clock::now();
  std::vector<std::string> failures(jobs.size());
  DefaultThreadPool pool;
  for (size_t index = 0; index < jobs.size(); ++index)
    pool.async([&, index] {
      Expected<CompiledKernel> kernel = nvrtc.compile(jobs[index].unit);
      if (!kernel) {
        failures[index] = toString(kernel.takeError());
        return;
      }
      kernel->key = jobs[index].key;
      disk.store(*kernel);
      std::scoped_lock lock(cache.mutex);
      cache.kernels.try_emplace(jobs[index].key, std::move(*kernel));
      ++cache.statistics.compiledKernels;
    });
  pool.wait();
  disk.prune();

  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::scoped_lock lock(cache.mutex);
  cache.statistics.seconds += time.count();
  for (const std::string &failure : failures)
    if (!failure.empty())
      return createStringError(failure);
  return Error::success();
}

Expected<std::vector<CompiledKernel>>
fuser::compileKernels(ArrayRef<Kernel> kernels, ArrayRef<Header> headers,
                      int arch, CodeFormat format) {
  Expected<const Nvrtc &> nvrtc = Nvrtc::get();
  if (!nvrtc)
    return nvrtc.takeError();
  ProcessCache &cache = getProcessCache();
  DiskCache disk(DiskCache::getDefaultRoot());

  std::vector<std::string> keys;
  std::vector<Job> jobs;
  StringSet<> seen;
  for (const Kernel &kernel : kernels) {
    TranslationUnit unit = getUnit(kernel, headers, arch, format, *nvrtc);
    const std::string &key = keys.emplace_back(getKey(unit, *nvrtc));
    if (!seen.insert(key).second)
      continue;
    std::scoped_lock lock(cache.mutex);
    if (!cache.kernels.contains(key)) {
      std::optional<CompiledKernel> stored = disk.find(key);
      if (!stored) {
        jobs.push_back({key, std::move(unit)});
        continue;
      }
      cache.kernels.try_emplace(key, std::move(*stored));
    }
    ++cache.statistics.cachedKernels;
  }
  // The longest had best not start last.
  sort(jobs, [](const Job &lhs, const Job &rhs) {
    return lhs.unit.source.size() > rhs.unit.source.size();
  });
  if (!jobs.empty())
    if (Error error = compileAll(jobs, *nvrtc, disk))
      return error;

  std::scoped_lock lock(cache.mutex);
  std::vector<CompiledKernel> compiled;
  compiled.reserve(keys.size());
  for (const std::string &key : keys)
    compiled.push_back(cache.kernels.at(key));
  return compiled;
}
