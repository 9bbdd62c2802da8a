// The main of the portable bundle. scripts/package renames each tool's main, and links it here.
#include <cstdio>
#include <map>
#include <string_view>

using Main = int(int, char **);
extern "C" Main genMain, optMain, translateMain, runMain, verifyMain;

int main(int argc, char **argv) {
  const std::map<std::string_view, Main *> tools{{"chert-gen", genMain},
                                                 {"chert-opt", optMain},
                                                 {"chert-translate", translateMain},
                                                 {"chert-run", runMain},
                                                 {"chert-verify", verifyMain}};
  std::string_view path = argc > 0 ? argv[0] : "";
  if (auto tool = tools.find(path.substr(path.rfind('/') + 1)); tool != tools.end())
    return tool->second(argc, argv);
  std::fputs("Call this program through one of the links beside it, such as chert-gen.\n", stderr);
  return 2;
}
