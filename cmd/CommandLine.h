// How the tools that use CLI11 read their command lines.
#pragma once

#include "support/Tool.h"

#include <CLI/CLI.hpp>

namespace chert {

/// Parses `words`, which lack the tool's name, then runs `body`. `--help` and `--version` are
/// answered here, and a bad option is bad input.
inline llvm::Error parseThen(CLI::App &app, const std::vector<std::string> &words,
                             llvm::function_ref<llvm::Error()> body) {
  app.set_version_flag("--version", versionText());
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success &) {
    llvm::outs() << (app.count("--version") != 0 ? versionText() + "\n" : app.help());
    return llvm::Error::success();
  } catch (const CLI::ParseError &error) {
    return badInput("{0} (--help lists the options)", error.what());
  }
  return body();
}

} // namespace chert
