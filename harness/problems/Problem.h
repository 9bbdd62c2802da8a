// A problem as the generator's flags describe it, and the module that it stands for.
#pragma once

#include "harness/Session.h"
#include "harness/problems/CommandLine.h"
#include "targets/Chip.h"

#include <array>

namespace chert {

enum class ProblemKind : uint8_t {
  Gemm,
  Conv,
  ConvBackwardData,
  ConvBackwardWeight,
  Attention,
  GemmGemm,
  ConvGemm,
  File,  ///< An MLIR file, with its placeholders filled.
  Graph, ///< A seeded random graph.
};

/// As `--operation` spells it; the last two are "file" and "graph".
llvm::StringRef nameOf(ProblemKind kind);

/// Height, width or depth of a convolution.
struct SpatialAxis {
  int64_t input = 0, filter = 0;
  int64_t output = 0; ///< 0 to derive it.
  int64_t stride = 1, dilation = 1;
  int64_t padBefore = 0, padAfter = 0;
};

/// Fields.cpp gives each member's flag and meaning. A size of 0 and an empty string are "not
/// given".
struct Problem {
  ProblemKind kind = ProblemKind::Conv;
  std::string arch;
  int64_t computeUnits = 0;
  std::string perfConfig;
  int64_t scheduleVersion = 0;
  std::string mfma = "infer", wmma = "infer";
  std::string storeMethod = "set";

  std::string typeA = "f32", typeB = "f32", typeResult;
  std::string fp8Family = "arch";

  int64_t groups = 1, m = 0, n = 0, k = 0, gemmO = 0;
  bool transA = false, transB = false, transC = false, transO = false;

  bool scaled = false, transScaleA = false, transScaleB = false;
  int64_t scaleBlock = 32;
  std::string typeScaleA = "f8E8M0FNU", typeScaleB = "f8E8M0FNU";

  int64_t batch = 0, inChannels = 0, outChannels = 0;
  std::array<SpatialAxis, 3> axes{{{}, {}, {1, 1}}};
  std::string filterLayout, inputLayout, outputLayout;
  /// The tensor whose channels have a bias: "output", "image" or none.
  std::string bias;

  int64_t queries = 0, keys = 0, headSize = 0, valueSize = 0, queryHeads = 1, keyHeads = 1;
  bool transQ = false, transK = false, transV = false, transBias = false;
  bool withScale = false, withBias = false, causal = false, returnLse = false;
  bool withSinks = false;
  std::vector<int64_t> lastKeys, prefixOffsets, packedLengths;
  int64_t window = 0, causalWindow = 0, pageSize = 0, splitKv = 1;
  std::string typeSoftmax = "f32";

  /// The flags whose sizes are known only at run time, each as `NAME` or `NAME:DIVISOR`, and the
  /// sizes to run at.
  Words dynamic, sizes;

  std::string file, function;
  /// Each is `NAME=VALUE`, and replaces `${NAME}` in the file.
  Words definitions;
  int64_t graphSeed = -1;
  bool isFusible = false;
};

/// Reads generator flags, a line of a rocMLIR problem list or a MIOpenDriver command.
llvm::Expected<Problem> parseProblem(llvm::ArrayRef<std::string> words);
/// The flags that give `problem`, without those at their defaults.
Words flagsOf(const Problem &problem);
/// Whether the sizes, types, layouts and options make sense together.
llvm::Error validate(const Problem &problem);

/// The size of a generated problem's arguments and results together; 0 for a file or a graph.
int64_t bufferBytes(const Problem &problem);

/// On a generated module: its flags as one line, without the chip and the perf_config.
constexpr llvm::StringLiteral problemAttrName = "chert.problem";

/// The problem as a module, which names `problem.arch`. Only a file may leave that empty, and then
/// keeps its own choice.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> generate(const Problem &problem,
                                                           Session &session);

} // namespace chert
