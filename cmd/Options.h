// The options that chert-translate, chert-run and chert-verify share.
#pragma once

#include "harness/Compile.h"
#include "harness/problems/CommandLine.h"
#include "support/Tool.h"
#include "support/Version.h"
#include "targets/Device.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace chert {

struct CommonOptions {
  std::string output = "-";
  CompileOptions compile;
  bool remarks = false;

  void addTo(CLI::App &app) {
    app.set_version_flag("--version", versionText());
    app.add_option("-o", output, "Output file")->type_name("FILE");
    app.add_option("--arch", compile.arch, "The chip, such as gfx942 or sm_90");
    app.add_option("--perf_config", compile.perfConfig,
                   "The tuning configuration: tiles, schedule and split");
    app.add_option("--tuning-db", compile.tuningDb, "The tuning database, else $CHERT_TUNING_DB")
        ->type_name("FILE");
    app.add_flag("--one-launch", compile.oneLaunch,
                 "One kernel with every argument, and no workspace");
    app.add_flag("--remarks", remarks, "Explain the chosen tiles and any slower path");
  }
};

/// An option whose value is one of a few words.
template <typename Choice>
CLI::Option *addChoice(CLI::App &app, const std::string &flag, Choice &choice,
                       std::vector<std::pair<std::string, Choice>> choices,
                       const std::string &help) {
  auto names = llvm::to_vector(llvm::make_first_range(choices));
  auto choose = [&choice, choices](const std::string &given) {
    choice = llvm::find_if(choices, [&](auto &each) { return each.first == given; })->second;
  };
  return app.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(Words(names.begin(), names.end())));
}

/// CLI11 would read -1 as the largest unsigned number.
inline CLI::Validator wholeNumber(uint64_t least, uint64_t most) {
  return {[=](const std::string &text) -> std::string {
            uint64_t value = 0;
            if (!llvm::StringRef(text).getAsInteger(10, value) && value >= least && value <= most)
              return "";
            return llvm::formatv("'{0}' is not a whole number from {1} to {2}", text, least, most);
          },
          "N"};
}

struct RunOptions {
  DeviceOptions device;
  uint64_t seed = 0;
  Words sizes;

  void addTo(CLI::App &app) {
    using enum DeviceChoice;
    addChoice(app, "--device", device.choice,
              {{"auto", Auto}, {"gpu", Gpu}, {"emulator", Emulator}},
              "auto, the default, takes a matching GPU, else the emulator");
    app.add_option("--seed", seed, "Of the random inputs")->check(wholeNumber(0, UINT64_MAX));
    app.add_option("--size", sizes,
                   "A size that is known only at run time, unless the inputs tell it")
        ->type_name("NAME=N")
        ->allow_extra_args(false);
    // Those of mlir-runner, whose place in a pipeline these tools take.
    app.add_option("--shared-libs,--entry-point-result,-O,-e")->group("")->take_all();
  }
};

/// Leaves out which options need or exclude each other: the message for a misuse says that.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option *option) const override {
    std::string type = option->get_type_name();
    // A validator's name follows that of the type.
    size_t start = llvm::StringRef(type).contains('=') ? 0 : type.find(':') + 1;
    return option->get_type_size() == 0 ? "" : " " + type.substr(start);
  }
};

/// Main's result: parses the command line and, unless that asks for help, runs `body`.
inline int runWithOptions(int argc, char **argv, CLI::App &app,
                          llvm::function_ref<llvm::Error()> body) {
  app.formatter(std::make_shared<HelpFormatter>());
  return runTool(argc, argv, [&] {
    llvm::Expected<bool> proceed = parseCommandLine(app, Words(argv + 1, argv + argc));
    return proceed && *proceed ? body() : proceed.takeError();
  });
}

} // namespace chert
