#include "api/Calls.h"
#include "support/Check.h"

#include <gtest/gtest.h>

using namespace chert;

TEST(CallForHost, SurvivesAFailedCheckAndKeepsWhatWasSaid) {
  for (int time = 0; time < 2; ++time) {
    Failure outcome = callForHost([] {
      warn("a warning");
      check(false, "this holds");
      return llvm::Error::success();
    });
    EXPECT_EQ(outcome.status, Status::Internal);
    EXPECT_TRUE(llvm::StringRef(outcome.text).contains("a warning"));
    EXPECT_TRUE(llvm::StringRef(outcome.text).ends_with("expected that this holds"));
  }
  EXPECT_EQ(&messages(), &llvm::errs());
}

TEST(CallForHost, SurvivesALackOfMemory) {
  EXPECT_EQ(callForHost([]() -> llvm::Error { throw std::bad_alloc(); }).text, "out of memory");
}
