#include "harness/run/Operations.h"
#include "harness/problems/Problem.h"

#include <gtest/gtest.h>

using namespace chert;
using llvm::cantFail;

static double operationsOf(const std::string &flags) {
  Session session;
  auto module = cantFail(generate(cantFail(parseProblem(splitWords(flags))), session));
  return cantFail(countOperations(cantFail(Source::parse(sourceOf(*module)))));
}

TEST(Operations, AreTwoForEachMultiplyAdd) {
  EXPECT_EQ(operationsOf("--operation gemm -g 2 -m 3 -n 5 -k 7"), 2 * 2 * 3 * 5 * 7);
  EXPECT_EQ(operationsOf("--operation conv -g 2 -batchsize 3 -in_channels 4 -out_channels 6 "
                         "-in_h 7 -in_w 7 -fil_h 3 -fil_w 3"),
            2 * (3 * 6 * 5 * 5) * (2 * 3 * 3));
}

TEST(Operations, LeaveOutWhatACausalMaskHides) {
  std::string attention = "--operation attention -t f16 -seq_len_q 5 -seq_len_k 3 -head_dim_qk 8 "
                          "-head_dim_v 4";
  EXPECT_EQ(operationsOf(attention), 2 * 15 * 12);
  EXPECT_EQ(operationsOf(attention + " -causal"), 2 * (1 + 2 + 3 + 3 + 3) * 12);
}
