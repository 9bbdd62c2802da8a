#include "harness/problems/Problem.h"
#include "harness/run/Runner.h"

#include <gtest/gtest.h>

#include <future>

namespace chert {
namespace {

std::string objectFor(const std::string &arch) {
  Session session;
  Problem problem = cantFail(parseProblem(splitWords("-t f16 -m 100 -n 72 -k 80 --arch " + arch)));
  return cantFail(Compiled::of(*cantFail(generate(problem, session)))).program.object;
}

TEST(Library, CompilesTheSameCodeFromSixteenThreads) {
  const std::array<std::string, 2> archs{"gfx942", "sm_90"};
  std::vector<std::future<std::string>> objects;
  for (int i = 0; i < 16; ++i)
    objects.push_back(std::async(std::launch::async, objectFor, archs[i % 2]));
  const std::array<std::string, 2> alone{objectFor(archs[0]), objectFor(archs[1])};
  for (auto [i, object] : llvm::enumerate(objects))
    EXPECT_TRUE(object.get() == alone[i % 2]) << "thread " << i;
}

} // namespace
} // namespace chert
