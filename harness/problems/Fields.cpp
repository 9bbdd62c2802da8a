#include "harness/problems/Fields.h"

#include "support/Failure.h"

#include "llvm/ADT/StringExtras.h"

using llvm::Error;
using llvm::StringRef;

namespace chert {
namespace {

using enum ProblemKind;

constexpr Kinds gemm = kindsOf(Gemm);
constexpr Kinds gemms = kindsOf(Gemm, GemmGemm);
constexpr Kinds chains = kindsOf(GemmGemm, ConvGemm);
constexpr Kinds plainConvs = kindsOf(Conv, ConvBackwardData, ConvBackwardWeight);
constexpr Kinds convs = plainConvs | kindsOf(ConvGemm);
constexpr Kinds attention = kindsOf(Attention);
constexpr Kinds generated = gemms | convs | attention;
constexpr Kinds all = generated | kindsOf(File, Graph);

constexpr FieldRange size{1, INT32_MAX};
constexpr FieldRange count{0, INT32_MAX};
constexpr FieldRange length{1, int64_t(1) << 40};

Error parseNumber(const Field &field, StringRef text, int64_t &number) {
  if (text.getAsInteger(10, number) || number < field.range.min || number > field.range.max)
    return badInput("-{0} must be a {1}whole number from {2} to {3}, not '{4}'", field.name(),
                    field.range.min == 1 ? "positive " : "", field.range.min, field.range.max,
                    text);
  return Error::success();
}

} // namespace

std::vector<Field> fieldsOf(Problem &problem) {
  Problem &p = problem;
  auto &[h, w, d] = p.axes;
  // clang-format off
  return {
    {"arch", &p.arch, all, "The chip, such as gfx942 or sm_90"},
    {"num_cu", &p.computeUnits, all, "Compute units to plan for, if not the chip's own", count},
    {"fil_dtype,a_dtype,tf,ta", &p.typeA, generated, "Type of A, the filter or the queries"},
    {"in_dtype,b_dtype,ti,tb", &p.typeB, generated, "Type of B, the image or the keys"},
    {"out_dtype,c_dtype,out_datatype,to,tc", &p.typeResult, generated, "Type of C or the output"},
    {"force-f8-types", &p.fp8Family, generated, "What fp8 and bf8 mean", {}, "arch|ocp|fnuz|nanoo"},
    {"g,groupsize", &p.groups, generated, "Batch count, or a convolution's groups", size},

    {"m", &p.m, gemms, "Rows of A", length},
    {"n", &p.n, gemms, "Columns of B", length},
    {"k", &p.k, gemms, "Columns of A and rows of B", length},
    {"transA", &p.transA, gemms, "A is stored as [G, K, M]"},
    {"transB", &p.transB, gemms, "B is stored as [G, N, K]"},
    {"transC", &p.transC, gemm | chains, "C is stored transposed"},
    {"gemmO", &p.gemmO, chains, "Columns of a second matmul", size},
    {"scaledGemm", &p.scaled, gemm, "Blocks of A and B along K have scales"},
    {"quantBlockSize", &p.scaleBlock, gemm, "Values in such a block", size},
    {"scale_a_dtype", &p.typeScaleA, gemm, "Type of A's scales"},
    {"scale_b_dtype", &p.typeScaleB, gemm, "Type of B's scales"},
    {"transScaleA", &p.transScaleA, gemm, "A's scales are stored transposed"},
    {"transScaleB", &p.transScaleB, gemm, "B's scales are stored transposed"},

    {"fil_layout", &p.filterLayout, convs, "Order of the filter's axes (gkcyx)"},
    {"in_layout", &p.inputLayout, convs, "Order of the image's axes (ngchw)"},
    {"out_layout", &p.outputLayout, convs, "Order of the output's axes (ngkhw)"},
    {"batchsize", &p.batch, convs, "Images", size},
    {"in_channels", &p.inChannels, convs, "Channels of the image, over all groups", size},
    {"out_channels", &p.outChannels, convs, "Channels of the output, over all groups", size},
    {"in_h", &h.input, convs, "Height of the image; _w and _d give width and depth", size},
    {"in_w", &w.input, convs, "", size},
    {"in_d", &d.input, convs, "", size},
    {"fil_h", &h.filter, convs, "Height of the filter; also _w and _d", size},
    {"fil_w", &w.filter, convs, "", size},
    {"fil_d", &d.filter, convs, "", size},
    {"out_h", &h.output, convs, "Height of the output, if not derived; also _w and _d", size},
    {"out_w", &w.output, convs, "", size},
    {"out_d", &d.output, convs, "", size},
    {"conv_stride_h", &h.stride, convs, "Stride; also _w and _d", size},
    {"conv_stride_w", &w.stride, convs, "", size},
    {"conv_stride_d", &d.stride, convs, "", size},
    {"dilation_h", &h.dilation, convs, "Dilation; also _w and _d", size},
    {"dilation_w", &w.dilation, convs, "", size},
    {"dilation_d", &d.dilation, convs, "", size},
    {"padding_h_l", &h.padBefore, convs, "Padding before; _r is after; also _w and _d", count},
    {"padding_h_r", &h.padAfter, convs, "", count},
    {"padding_w_l", &w.padBefore, convs, "", count},
    {"padding_w_r", &w.padAfter, convs, "", count},
    {"padding_d_l", &d.padBefore, convs, "", count},
    {"padding_d_r", &d.padAfter, convs, "", count},
    {"bias_of", &p.bias, plainConvs, "Its channels have a bias, whose gradient is a result if it is read", {}, "output|image"},

    {"num_heads_q", &p.queryHeads, attention, "Query heads", size},
    {"num_heads_kv", &p.keyHeads, attention, "Key and value heads", size},
    {"seq_len_q", &p.queries, attention, "Queries", size},
    {"seq_len_k", &p.keys, attention, "Keys", size},
    {"head_dim_qk", &p.headSize, attention, "Length of a query or key", size},
    {"head_dim_v", &p.valueSize, attention, "Length of a value", size},
    {"transQ", &p.transQ, attention, "Queries are stored as [B, D, Sq]"},
    {"transK", &p.transK, attention, "Keys are stored as [B, Sk, D]"},
    {"transV", &p.transV, attention, "Values are stored as [B, Dv, Sk]"},
    {"transO", &p.transO, attention | chains, "The output is stored transposed"},
    {"with-attn-scale", &p.withScale, attention, "Multiply the scores by a tensor"},
    {"with-attn-bias", &p.withBias, attention, "Add a tensor to the scores"},
    {"transBias", &p.transBias, attention, "That is stored as [B, Sk, Sq]"},
    {"causal", &p.causal, attention, "Query i sees keys 0 to i"},
    {"current_seq_len,last_valid_kv_index", &p.lastKeys, attention, "The last valid key of each batch", count},
    {"prefix_offset", &p.prefixOffsets, attention, "Query i sees keys 0 to i + offset", count},
    {"sliding_window_size", &p.window, attention, "Keys seen before the last valid one", count},
    {"causal_window", &p.causalWindow, attention, "Causal, and a query sees at most this many keys", count},
    {"packed_lengths", &p.packedLengths, attention, "Each batch holds sequences of these lengths", size},
    {"page_size", &p.pageSize, attention, "Keys and values lie in pages that a table names", count},
    {"with-sinks", &p.withSinks, attention, "Each head has a further score, with no value"},
    {"return_lse", &p.returnLse, attention, "Also give each row's log-sum-exp"},
    {"split_kv", &p.splitKv, attention, "Give results for this many parts of the keys", size},
    {"softmax_dtype", &p.typeSoftmax, attention, "Type of the softmax's input"},

    {"dynamic", &p.dynamic, generated, "These flags only give typical sizes, as in m or m:16,n"},
    {"size", &p.sizes, all, "NAME=N is the size to run at, unless the run says otherwise"},

    {"store-method", &p.storeMethod, generated, "atomic_add adds to the output", {}, "set|atomic_add"},
    {"perf_config", &p.perfConfig, all, "The tuning configuration: tiles, schedule and split"},
    {"schedule_version", &p.scheduleVersion, all, "1 single buffer, 2 double, 3 or 4 direct", {1, 4}},
    {"mfma", &p.mfma, all, "off does without CDNA's matrix unit", {}, "infer|on|off"},
    {"wmma", &p.wmma, all, "off does without RDNA's matrix unit", {}, "infer|on|off"},
    {"func-under-test,fut", &p.function, kindsOf(File), "Keep only this function of the file"},
    {"D,define", &p.definitions, kindsOf(File), "NAME=VALUE fills ${NAME} in the file"},
    {"random-graph", &p.graphSeed, kindsOf(Graph), "The random graph of this seed", {0, INT64_MAX}},
    {"fusible", &p.isFusible, kindsOf(Graph), "Of a kind that MIGraphX hands over as one kernel"},
  };
  // clang-format on
}

llvm::Expected<bool> parseBoolean(StringRef name, StringRef text) {
  if (text.equals_insensitive("true") || text == "1")
    return true;
  if (text.equals_insensitive("false") || text == "0")
    return false;
  return badInput("-{0} must be true or false, not '{1}'", name, text);
}

Error Field::parse(StringRef text) const {
  auto visitor = llvm::makeVisitor(
      [&](bool *flag) { return parseBoolean(name(), text).moveInto(*flag); },
      [&](int64_t *number) { return parseNumber(*this, text, *number); },
      [&](std::string *word) -> Error {
        if (!choices.empty() && !llvm::is_contained(llvm::split(choices, '|'), text))
          return badInput("-{0} must be one of {1}, not '{2}'", name(), choices, text);
        *word = text;
        return Error::success();
      },
      [&](std::vector<int64_t> *list) -> Error {
        list->clear();
        for (StringRef item : llvm::split(text, ','))
          if (Error error = parseNumber(*this, item, list->emplace_back()))
            return error;
        return Error::success();
      },
      [&](Words *words) -> Error {
        words->push_back(text.str());
        return Error::success();
      });
  return std::visit(visitor, member);
}

Words Field::print() const {
  auto visitor = llvm::makeVisitor(
      [](const bool *flag) { return Words{*flag ? "true" : "false"}; },
      [](const int64_t *number) { return Words{std::to_string(*number)}; },
      [](const std::string *word) { return Words{*word}; },
      [](const std::vector<int64_t> *list) {
        return Words{llvm::formatv("{0:$[,]}", llvm::make_range(list->begin(), list->end()))};
      },
      [](const Words *words) { return *words; });
  return std::visit(visitor, member);
}

StringRef nameOf(ProblemKind kind) {
  static constexpr std::array names{"gemm",      "conv",      "conv_bwd_data", "conv_bwd_weight",
                                    "attention", "gemm_gemm", "conv_gemm",     "file",
                                    "graph"};
  return names[unsigned(kind)];
}

Words flagsOf(const Problem &problem) {
  Problem given = problem;
  Problem usual;
  Words words;
  if (problem.kind == File)
    words = {StringRef(problem.file).starts_with("-") ? "./" + problem.file : problem.file};
  else if (problem.kind != Graph)
    words = {"--operation", nameOf(problem.kind).str()};

  if (problem.kind != File && problem.kind != Graph && problem.typeA == problem.typeB) {
    llvm::append_values(words, "-t", problem.typeA);
    usual.typeA = usual.typeB = problem.typeA;
  }
  for (auto [field, other] : llvm::zip(fieldsOf(given), fieldsOf(usual))) {
    if (!field.appliesTo(problem.kind) || field.print() == other.print())
      continue;
    std::string flag = (field.name().size() == 1 ? "-" : "--") + field.name().str();
    if (std::holds_alternative<bool *>(field.member))
      words.push_back(flag);
    else
      for (const std::string &value : field.print())
        llvm::append_values(words, flag, value);
  }
  return words;
}

} // namespace chert
