"""Configures lit for the tests in this folder."""

# ruff: noqa: F821 (lit defines `config`)

import os

import lit.formats

config.name = "fuser"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.substitutions.append(("%examples", os.path.join(config.source_dir, "examples")))
config.substitutions.append(("%plugin", os.path.join(config.build_dir, "lib", "libFuserPlugin.so")))
config.substitutions.append(("%docs", os.path.join(config.source_dir, "docs")))
config.substitutions.append(("%generated", os.path.join(config.build_dir, "include", "fuser")))
