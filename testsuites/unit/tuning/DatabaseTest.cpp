#include "harness/tuning/Database.h"

#include "harness/Session.h"
#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

using namespace chert;
using llvm::cantFail;

namespace {

class Database : public testing::Test {
protected:
  void SetUp() override { ASSERT_FALSE(llvm::sys::fs::createTemporaryFile("tuned", "tsv", path)); }
  void TearDown() override { ASSERT_FALSE(llvm::sys::fs::remove(path)); }

  static std::string padded(const std::string &key) {
    return std::string(24 - key.size(), '0') + key;
  }
  void record(const std::string &key, const std::string &config) {
    cantFail(
        recordTuned(path, {{"gfx942", padded(key)}, config, 1, "a GPU", "two\nlines\tand a tab"}));
  }
  std::string find(const std::string &key, const std::string &chip = "gfx942") {
    return cantFail(findTuned(path, {chip, padded(key)})).value_or(TunedLine{"none"}).perfConfig;
  }
  void append(const std::string &text) { std::ofstream(path.c_str(), std::ios::app) << text; }

  llvm::SmallString<64> path;
};

TEST_F(Database, TheLastEntryForAChipAndKeyCounts) {
  EXPECT_EQ(find("a"), "none");
  record("a", "first");
  record("b", "other");
  record("a", "second");
  EXPECT_EQ(find("a"), "second");
  EXPECT_EQ(find("b"), "other");
  EXPECT_EQ(find("a", "gfx950"), "none");
}

TEST_F(Database, ALineCutShortIsIgnoredAndThenReplaced) {
  record("a", "whole");
  append("gfx942\t" + padded("a") + "\ttile=12");
  EXPECT_EQ(find("a"), "whole");
  record("b", "next");
  EXPECT_EQ(find("a") + find("b"), "wholenext");
}

TEST_F(Database, WritersSideBySideLoseNothing) {
  constexpr int writers = 4, each = 25;
  {
    std::vector<std::jthread> threads;
    for (int writer = 0; writer < writers; ++writer)
      threads.emplace_back([=, this] {
        for (int i = writer * each; i < (writer + 1) * each; ++i)
          record(std::to_string(i), "s" + std::to_string(i));
      });
  }
  for (int i = 0; i < writers * each; ++i)
    EXPECT_EQ(find(std::to_string(i)), "s" + std::to_string(i));
}

TEST_F(Database, SurvivesAnEditorOnWindows) {
  append("\xEF\xBB\xBF# chert tuning database, version 1\r\n\r\ngfx942\t" + padded("a") +
         "\tkept\t1\tx\ty");
  record("b", "added");
  EXPECT_EQ(find("a") + find("b"), "keptadded");
}

TEST_F(Database, LeavesOtherFilesAlone) {
  for (const char *text : {"notes\n", "# chert tuning database, version 2\n",
                           "# chert tuning database, version 1\ngfx942 a b\n"}) {
    cantFail(writeOutput(path, text));
    EXPECT_EQ(takeFailure(findTuned(path, {}).takeError()).status, Status::BadInput);
    EXPECT_EQ(takeFailure(recordTuned(path, {})).status, Status::BadInput);
    EXPECT_EQ(cantFail(readInput(path))->getBuffer(), text);
  }
}

std::string graph(const char *name, const char *attributes, const char *epilogue) {
  return llvm::formatv(R"(!t = !migraphx.shaped<8x8xf16, 8x1>
    module attributes {{rock.arch = "gfx90a:xnack-"} {{
      func.func @{0}(%{0}: !t) -> !t {{
        %p = migraphx.dot %{0}, %{0} {1} : !t, !t -> !t
        %r = migraphx.{2} %p : !t -> !t
        return %r : !t
      }
    })",
                       name, attributes, epilogue);
}

TuningKey keyOf(const std::string &text) {
  Session session;
  return TuningKey::of(*cantFail(session.parse(text, "graph")));
}

TEST(TuningKey, CoversTheFusedOpsButNotNamesOrPerfConfigs) {
  TuningKey key = keyOf(graph("a", "", "relu"));
  EXPECT_EQ(key.chip, "gfx90a");
  EXPECT_EQ(key.problem, keyOf(graph("b", "{perf_config = \"split=2\"}", "relu")).problem);
  EXPECT_NE(key.problem, keyOf(graph("a", "", "tanh")).problem);
}

} // namespace
