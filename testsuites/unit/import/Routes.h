// The two ways from migraphx to rock, and the graphs that the tests send along both.
#pragma once

#include "harness/run/Input.h"
#include "passes/import/Passes.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <gtest/gtest.h>

namespace chert {

enum class Route : uint8_t { Linalg, Tosa };

/// For what no test expects to fail.
template <typename T>
T must(llvm::Expected<T> value) {
  if (!value)
    llvm::report_fatal_error(value.takeError());
  return std::move(*value);
}

/// The first step of the route; the import stage does the rest.
inline void addRoute(mlir::OpPassManager &pm, Route route) {
  pm.addPass(route == Route::Tosa ? createMIGraphXToTosaPass() : createMIGraphXToLinalgPass());
}

inline std::vector<std::string> graphFilesIn(const llvm::Twine &folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error))
    if (llvm::sys::path::extension(file->path()) == ".mlir")
      paths.push_back(file->path());
  llvm::sort(paths);
  return paths;
}

/// A test's parameter: one of our own files of graphs, and a route.
struct OwnGraphs : testing::TestWithParam<std::tuple<std::string, Route>> {
  static auto all() {
    return testing::Combine(testing::ValuesIn(graphFilesIn(GRAPH_FOLDER)),
                            testing::Values(Route::Linalg, Route::Tosa));
  }
  static std::string nameOf(const testing::TestParamInfo<ParamType> &info) {
    auto [path, route] = info.param;
    return llvm::sys::path::stem(path).str() + (route == Route::Tosa ? "_tosa" : "_linalg");
  }

  static std::string text() { return must(Input::read(std::get<0>(GetParam()))).text; }
  static Route route() { return std::get<1>(GetParam()); }
};

} // namespace chert
