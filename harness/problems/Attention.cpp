// The generator's attention. Grouped heads and split keys are views: rock.attention sees one batch
// entry for each part of the keys of each query head.
#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "harness/problems/FunctionPlan.h"
#include "support/Failure.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace chert {
namespace {

/// The sizes that may be known only at run time. A list with a value for each batch or key, and
/// parts of the keys, keep theirs static.
struct Counts {
  explicit Counts(const Problem &p)
      : groups(p.lastKeys.empty() && p.prefixOffsets.empty() ? sizeOf(p, "g", p.groups) : p.groups),
        queries(p.packedLengths.empty() ? sizeOf(p, "seq_len_q", p.queries) : p.queries),
        keys(p.packedLengths.empty() && p.splitKv == 1
                 ? sizeOf(p, "seq_len_k", p.keys, 0, std::max<int64_t>(p.pageSize, 1))
                 : p.keys) {}

  Size groups, queries, keys;
};

Error checkOptions(const Problem &p) {
  if (p.queryHeads % p.keyHeads != 0)
    return badInput("-num_heads_kv ({0}) must divide -num_heads_q ({1})", p.keyHeads, p.queryHeads);
  for (auto [flag, list] :
       {std::pair{"current_seq_len", &p.lastKeys}, {"prefix_offset", &p.prefixOffsets}})
    if (!list->empty() && std::ssize(*list) != p.groups)
      return badInput("-{0} needs {1} values, one for each of -g, but has {2}", flag, p.groups,
                      list->size());
  for (int64_t last : p.lastKeys)
    if (last >= p.keys)
      return badInput("-current_seq_len is the index of the last valid key, so {0} must be below "
                      "-seq_len_k ({1})",
                      last, p.keys);
  if (p.window != 0 && p.lastKeys.empty())
    return badInput("-sliding_window_size needs -current_seq_len");
  if (p.splitKv > 1 && !p.returnLse)
    return badInput("-split_kv needs -return_lse, to merge the parts by");
  if (p.withSinks && p.returnLse)
    return badInput("-with-sinks does not go with -return_lse");
  if (p.pageSize != 0 && (p.transK || p.transV))
    return badInput(
        "pages are stored as [page, key, head, D], so -page_size takes no -transK or -transV");
  if (!p.packedLengths.empty() &&
      (p.queries != p.keys || llvm::sum_of(p.packedLengths) != p.keys || p.keys > 1 << 24))
    return badInput(
        "-packed_lengths must add up to -seq_len_q and to -seq_len_k, which may be at most 2^24");
  if (p.storeMethod != "set")
    return badInput("--operation attention has no -store-method but set");
  return checkElements("the scores", {p.groups, p.queryHeads, p.splitKv, p.queries, p.keys});
}

class AttentionBuilder {
public:
  AttentionBuilder(const Problem &problem, OpBuilder &builder, Location loc)
      : p(problem), count(p), b(builder), loc(loc), batch(count.groups * p.queryHeads * p.splitKv),
        partKeys(ceilDiv(count.keys, p.splitKv)), entry(Index::variable(0, batch)),
        head(entry / p.splitKv), firstKey(entry % p.splitKv * partKeys) {}

  FunctionPlan::Values build(ValueRange arguments, TypeRange results, Type softmaxType) {
    auto next = [argument = arguments.begin()]() mutable -> Value { return *argument++; };
    Index keyHead = head / (p.queryHeads / p.keyHeads);
    Value queries = perEntry(next(), head, std::nullopt);
    Value keys = next(), values = next();
    if (p.pageSize != 0) {
      keys = rock::createTranspose(b, loc, fromPages(keys, arguments.back()), {0, 2, 1});
      values = fromPages(values, arguments.back());
    }
    keys = perEntry(keys, keyHead, 2);
    values = perEntry(values, keyHead, 1);
    bool quantized = getElementTypeOrSelf(queries).isInteger();
    SmallVector<Value> extras;
    for (int i = 0; i < 2 * int(quantized); ++i)
      extras.push_back(
          rock::createView(b, loc, next(), {batch, count.queries, partKeys}, Index(0)));
    for (int i = 0; i < int(p.withScale) + int(p.withBias); ++i)
      extras.push_back(perEntry(next(), head, 2));

    Value last = p.lastKeys.empty() ? Value() : perGroup(next());
    Value first = p.window == 0 ? Value() : withConstant<arith::SubIOp>(last, p.window);
    if (partKeys * p.splitKv != count.keys)
      last = last ? withConstant<arith::MinSIOp>(last, p.keys - 1) : splat(p.keys - 1);
    bool isCausal = p.causal || p.causalWindow != 0;
    Value diagonal = !p.prefixOffsets.empty() ? perGroup(next()) : isCausal ? splat(0) : Value();
    for (Value *mask : {&first, &last, &diagonal})
      *mask = withinPart(*mask);
    Value mask = buildMask(diagonal, p.packedLengths.empty() ? Value() : next());
    Value sinks = p.withSinks ? next() : Value();

    Type lse = sinks         ? rock::tensorType({batch, count.queries}, b.getF32Type())
               : p.returnLse ? results.front()
                             : Type();
    auto attention =
        rock::AttentionOp::create(b, loc, results.back(), lse, queries, keys, values, extras, first,
                                  last, diagonal, /*no_softmax=*/false, StringAttr());
    if (mask)
      attention.getMaskMutable().assign(mask);
    buildScore(attention, quantized, softmaxType);
    if (sinks)
      return {withSinks(attention, sinks)};
    return llvm::to_vector_of<Value>(llvm::reverse(attention->getResults()));
  }

private:
  /// Matrix `index` of `source` for each entry, cut to the entry's part along `keyAxis`.
  Value perEntry(Value source, const Index &index, std::optional<unsigned> keyAxis) {
    Sizes shape(rock::shapeOf(source));
    shape[0] = batch;
    if (keyAxis)
      shape[*keyAxis] = partKeys;
    SmallVector<Index> coordinates = Index::variables(shape);
    coordinates[0] = index;
    if (keyAxis)
      coordinates[*keyAxis] = coordinates[*keyAxis] + firstKey;
    return rock::createView(b, loc, source, shape, coordinates);
  }

  /// The matrices `[batch and head, key, D]` in a pool of pages.
  Value fromPages(Value pool, Value table) {
    Sizes shape{count.groups * p.keyHeads, count.keys, rock::shapeOf(pool).back()};
    SmallVector<Index> at = Index::variables(shape);
    Value pages = rock::createView(b, loc, table, shape, {at[0] / p.keyHeads, at[1] / p.pageSize});
    IndexMap inPage =
        toIndexMap({0, at[1] % p.pageSize, at[0] % p.keyHeads, at[2]}, 3, b.getContext());
    return rock::GatherOp::create(b, loc, rock::tensorType(shape, getElementTypeOrSelf(pool)), pool,
                                  pages, inPage, ArrayRef<int64_t>{0}, ArrayRef<int64_t>{1});
  }

  /// The start of a causal window, and the sequences of a packed batch. Null if there is neither.
  Value buildMask(Value diagonal, Value sequences) {
    Sizes shape{batch, count.queries, partKeys};
    SmallVector<Index> at = Index::variables(shape);
    Value mask;
    if (p.causalWindow != 0) {
      // The key must lie less than a window before the diagonal.
      std::array<Value, 3> inputs{rock::createIndexTensor(b, loc, shape, at[2] + p.causalWindow),
                                  rock::createIndexTensor(b, loc, shape, at[1]),
                                  rock::createView(b, loc, diagonal, shape, at[0])};
      mask = rock::createMap(b, loc, inputs, [&](ValueRange x) {
        return arith::CmpIOp::create(b, loc, arith::CmpIPredicate::sgt, x[0],
                                     arith::AddIOp::create(b, loc, x[1], x[2]));
      });
    }
    if (!sequences)
      return mask;
    SmallVector<Value> inputs{rock::createView(b, loc, sequences, shape, at[1]),
                              rock::createView(b, loc, sequences, shape, at[2] + firstKey)};
    if (mask)
      inputs.push_back(mask);
    return rock::createMap(b, loc, inputs, [&](ValueRange x) -> Value {
      Value same = arith::CmpIOp::create(b, loc, arith::CmpIPredicate::eq, x[0], x[1]);
      return mask ? arith::AndIOp::create(b, loc, same, x[2]) : same;
    });
  }

  Value withSinks(rock::AttentionOp attention, Value sinks) {
    Sizes shape = rock::shapeOf(attention.getResult());
    std::array<Value, 3> inputs{attention.getResult(),
                                rock::createView(b, loc, attention.getLse(), shape,
                                                 {entry, Index::variable(1, count.queries)}),
                                rock::createView(b, loc, sinks, shape, head % p.queryHeads)};
    return rock::createMap(b, loc, inputs, [&](ValueRange x) {
      return rock::weighAgainstSink(b, loc, x[0], x[1], x[2]);
    });
  }

  Value perGroup(Value source) {
    return rock::createView(b, loc, source, batch, head / p.queryHeads);
  }

  Value splat(int64_t value) {
    return rock::createSplat(b, loc, batch, b.getI32IntegerAttr(int32_t(value)));
  }

  template <typename Op>
  Value withConstant(Value vector, int64_t constant) {
    return rock::createMap(b, loc, vector, [&](ValueRange x) {
      return Op::create(b, loc, x[0], arith::ConstantIntOp::create(b, loc, constant, 32));
    });
  }

  /// A key's index, counted from the start of the entry's part.
  Value withinPart(Value key) {
    if (!key || p.splitKv == 1)
      return key;
    return rock::createMap(b, loc, {key, rock::createIndexTensor(b, loc, batch, firstKey)},
                           [&](ValueRange x) { return arith::SubIOp::create(b, loc, x[0], x[1]); });
  }

  /// The score stays in f32 until the softmax, so that it neither overflows nor is rounded twice.
  void buildScore(rock::AttentionOp attention, bool quantized, Type softmaxType) {
    OpBuilder::InsertionGuard guard(b);
    Type f32 = b.getF32Type();
    Block *block = b.createBlock(&attention.getRegion());
    Value score = block->addArgument(quantized ? b.getI32Type() : f32, loc);
    auto nextExtra = [&]() -> Value {
      Type type = getElementTypeOrSelf(attention.getExtras()[block->getNumArguments() - 1]);
      Value element = block->addArgument(type, loc);
      if (type.isInteger())
        return arith::ExtSIOp::create(b, loc, b.getI32Type(), element);
      return type == f32 ? element : arith::ExtFOp::create(b, loc, f32, element);
    };
    if (quantized) {
      score = arith::SubIOp::create(b, loc, score, nextExtra());
      score = arith::SIToFPOp::create(b, loc, f32, score);
      score = arith::MulFOp::create(b, loc, score, nextExtra());
    }
    if (p.withScale)
      score = arith::MulFOp::create(b, loc, score, nextExtra());
    if (p.withBias)
      score = arith::AddFOp::create(b, loc, score, nextExtra());
    if (softmaxType != f32)
      score = arith::TruncFOp::create(b, loc, softmaxType, score);
    rock::YieldOp::create(b, loc, score);
  }

  const Problem &p;
  Counts count;
  OpBuilder &b;
  Location loc;
  Size batch, partKeys;
  /// A batch entry, with its query head and the start of its part of the keys.
  Index entry, head, firstKey;
};

} // namespace

Expected<FunctionPlan> planAttention(const Problem &problem, const ProblemTypes &types) {
  const Problem &p = problem;
  if (Error error = requireSizes(p, {{"seq_len_q", p.queries},
                                     {"seq_len_k", p.keys},
                                     {"head_dim_qk", p.headSize},
                                     {"head_dim_v", p.valueSize}}))
    return error;
  bool quantized = types.a == i8Type && types.b == i8Type;
  if (Error error = quantized ? Error::success() : requireWideFloats(p, types))
    return error;
  if (!types.softmax.isWideFloat() || !types.result.isWideFloat())
    return badInput("attention's softmax and output take f32, f16 or bf16");
  if (Error error = checkOptions(p))
    return error;

  Counts count(p);
  NamedType real = quantized ? f16Type : types.a;
  Size heads = count.groups * p.queryHeads;
  Size keyHeads = count.groups * p.keyHeads;
  FunctionPlan plan{"rock_attention",
                    {matrices("the queries", types.a, {heads, count.queries, p.headSize}, p.transQ),
                     matrices("the keys", types.b, {keyHeads, p.headSize, count.keys}, p.transK),
                     matrices("the values", real, {keyHeads, count.keys, p.valueSize}, p.transV)}};
  Size pagesEach = p.pageSize != 0 ? ceilDiv(count.keys, p.pageSize) : 0;
  if (pagesEach != 0) {
    plan.arguments[1].shape = {count.groups * pagesEach, p.pageSize, p.keyHeads, p.headSize};
    plan.arguments[2].shape = {count.groups * pagesEach, p.pageSize, p.keyHeads, p.valueSize};
  }
  if (quantized) {
    plan.arguments.push_back({"the zero point", i8Type, {1}});
    plan.arguments.push_back({"the quantisation scale", real, {1}});
  }
  if (p.withScale)
    plan.arguments.push_back({"the scale", real, {heads, count.queries, count.keys}});
  if (p.withBias)
    plan.arguments.push_back(
        matrices("the bias", real, {heads, count.queries, count.keys}, p.transBias));
  for (const std::vector<int64_t> *list : {&p.lastKeys, &p.prefixOffsets})
    if (!list->empty())
      plan.arguments.push_back({"a mask", i32Type, {count.groups}, {}, *list});
  if (!p.packedLengths.empty()) {
    PlannedTensor &sequences =
        plan.arguments.emplace_back(PlannedTensor{"the sequences", i32Type, {count.keys}});
    for (auto [number, length] : llvm::enumerate(p.packedLengths))
      sequences.values.insert(sequences.values.end(), length, int64_t(number));
  }
  if (p.withSinks)
    plan.arguments.push_back({"the sinks", real, {p.queryHeads}});
  if (pagesEach != 0)
    plan.arguments.push_back({"the table of pages", i32Type, {count.groups, pagesEach}});

  Size entries = heads * p.splitKv;
  if (p.returnLse)
    plan.results.push_back({"the log-sum-exp", types.result, {entries, count.queries}});
  plan.results.push_back(
      matrices("the output", types.result, {entries, count.queries, p.valueSize}, p.transO));
  plan.body = [&p, softmax = types.softmax](OpBuilder &b, Location loc, ValueRange in,
                                            TypeRange out) {
    return AttentionBuilder(p, b, loc).build(in, out, softmax.get(b.getContext()));
  };
  return plan;
}

} // namespace chert
