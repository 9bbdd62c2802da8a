#include "passes/import/SizeInference.h"

#include "dialect/rock/Views.h"
#include "passes/import/SizeSolver.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace chert {
namespace {

using rock::dimsOf;
using rock::shapeOf;

/// Reads integer arithmetic as sizes.
class ScalarSizes {
public:
  /// An unsigned division is a quotient of sizes only if its dividend is not negative. This is
  /// asked of one for which that is not proved.
  using Assumption = function_ref<bool(const Size &dividend)>;

  explicit ScalarSizes(Assumption isNatural) : isNatural(isNatural) {}

  std::optional<Size> of(OpFoldResult scalar) {
    if (std::optional<int64_t> constant = getConstantIntValue(scalar))
      return *constant;
    Operation *op = cast<Value>(scalar).getDefiningOp();
    Type type = cast<Value>(scalar).getType();
    if (!op || !(type.isIndex() || type.isInteger(64)) || --opsLeft < 0)
      return std::nullopt;
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      std::optional<int64_t> axis = dim.getConstantIndex();
      bool isKnown = axis && uint64_t(*axis) < dimsOf(dim.getSource()).size() &&
                     rock::hasSizes(dim.getSource().getType());
      return isKnown ? std::optional(shapeOf(dim.getSource())[*axis]) : std::nullopt;
    }
    Sizes x;
    for (Value operand : op->getOperands()) {
      std::optional<Size> size = of(operand);
      if (!size)
        return std::nullopt;
      x.push_back(*size);
    }
    return apply(op, x);
  }

private:
  std::optional<Size> apply(Operation *op, const Sizes &x) {
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      return x[0];
    if (auto affine = dyn_cast<affine::AffineApplyOp>(op)) {
      IndexMap map(affine.getMap(), x.drop_front(affine.getMap().getNumDims()));
      return isIndexMap(map) ? std::optional(evaluate(map.affine.getResult(0), x, map.sizes))
                             : std::nullopt;
    }
    if (x.size() != 2)
      return std::nullopt;
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      return isa<arith::AddIOp>(op) ? x[0] + x[1] : x[0] - x[1];
    if (isa<arith::MulIOp>(op))
      return x[0] * x[1];
    if (isa<arith::MaxSIOp, arith::MinSIOp>(op))
      return (isa<arith::MaxSIOp>(op) ? Size::max : Size::min)(x[0], x[1]);
    auto areNatural = [&] {
      return llvm::all_of(x,
                          [&](const Size &size) { return size.isAtLeast(0) || isNatural(size); });
    };
    if (isa<arith::MaxUIOp, arith::MinUIOp>(op) && areNatural())
      return (isa<arith::MaxUIOp>(op) ? Size::max : Size::min)(x[0], x[1]);
    if (x[1].most() <= 0)
      return std::nullopt;
    if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op) && areNatural())
      return x[0] / x[1];
    if (isa<arith::CeilDivUIOp, arith::CeilDivSIOp>(op) && areNatural())
      return ceilDiv(x[0], x[1]);
    if (isa<arith::RemUIOp, arith::RemSIOp>(op) && areNatural())
      return x[0] % x[1];
    return std::nullopt;
  }

  static Size evaluate(AffineExpr expr, const Sizes &dimensions, const Sizes &symbols) {
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      return constant.getValue();
    if (auto dimension = dyn_cast<AffineDimExpr>(expr))
      return dimensions[dimension.getPosition()];
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
      return symbols[symbol.getPosition()];
    auto binary = cast<AffineBinaryOpExpr>(expr);
    Size a = evaluate(binary.getLHS(), dimensions, symbols);
    Size b = evaluate(binary.getRHS(), dimensions, symbols);
    switch (expr.getKind()) {
    case AffineExprKind::Add:
      return a + b;
    case AffineExprKind::Mul:
      return a * b;
    case AffineExprKind::Mod:
      return a % b;
    case AffineExprKind::FloorDiv:
      return a / b;
    default:
      return ceilDiv(a, b);
    }
  }

  Assumption isNatural;
  /// Scalars are shared, so following them all could take exponential time.
  int opsLeft = 256;
};

bool isStatic(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return !shaped || shaped.hasStaticShape();
}

Sizes withoutAxes(const Sizes &sizes, const llvm::SmallBitVector &dropped) {
  Sizes kept;
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (!dropped[axis])
      kept.push_back(size);
  return kept;
}

/// One walk through a function, which stops when the solver has changed a symbol.
class Attempt {
public:
  Attempt(func::FuncOp function, SizeSolver &solver) : function(function), solver(solver) {}

  void run() {
    for (auto [argument, shape] : llvm::zip(function.getArguments(), solver.argumentShapes()))
      if (!isStatic(argument.getType()))
        argument.setType(rock::tensorType(shape, getElementTypeOrSelf(argument)));
    for (Operation &each : function.front()) {
      op = &each;
      if (solver.goesOn() && (!llvm::all_of(op->getOperandTypes(), isStatic) ||
                              !llvm::all_of(op->getResultTypes(), isStatic)))
        visit();
    }
  }

private:
  void visit() {
    if (isa<func::ReturnOp>(op))
      for (OpOperand &result : op->getOpOperands())
        if (Value updated = rock::argumentUpdatedBy(function, result.getOperandNumber()))
          unify(shapeOf(updated), shapeOf(result.get()));
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      visitLoops(structured);
    for (OpResult result : op->getResults()) {
      if (!isa<RankedTensorType>(result.getType()) || !solver.goesOn())
        continue;
      Sizes shape = shapeFor(result);
      for (auto [size, written] : llvm::zip(shape, dimsOf(result))) {
        solver.require(size, op);
        if (written != ShapedType::kDynamic)
          solver.unify(size, written, op);
      }
      if (solver.goesOn() && llvm::is_contained(shape, Size(0)))
        solver.fail(op, "gives a tensor that never has any elements");
      if (solver.goesOn())
        result.setType(rock::tensorType(shape, getElementTypeOrSelf(result)));
    }
  }

  void unify(const Sizes &a, const Sizes &b) {
    for (auto [x, y] : llvm::zip(a, b))
      solver.unify(x, y, op);
  }

  Sizes read(ArrayRef<OpFoldResult> lengths) {
    auto assume = [&](const Size &size) { return solver.require(size, op), true; };
    return llvm::map_to_vector(lengths, [&](OpFoldResult length) {
      std::optional<Size> size = ScalarSizes(assume).of(length);
      if (!size)
        solver.fail(op, "has a size that does not follow from the shapes of the arguments");
      return size.value_or(1);
    });
  }

  void visitLoops(linalg::LinalgOp structured) {
    Sizes extents = loopExtents(op);
    SmallVector<std::tuple<AffineMap, Size>> windows;
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = structured.getMatchingIndexingMap(&operand);
      for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
        Size length = shapeOf(operand.get())[axis];
        if (auto loop = dyn_cast<AffineDimExpr>(expr))
          solver.unify(extents[loop.getPosition()], length, op);
        else if (isIndexMap(map))
          windows.emplace_back(map.getSubMap(axis), length);
      }
    }
    for (const auto &[map, length] : windows)
      if (solver.goesOn())
        solver.require(length - 1 - applyMap(map, Index::variables(extents))[0].highest(), op);
  }

  /// The lengths that a slice has in the large tensor.
  Sizes visitSlice(OffsetSizeAndStrideOpInterface slice, Value large) {
    Sizes sizes = read(slice.getMixedSizes());
    for (auto [offset, size, step, length] :
         llvm::zip(slice.getStaticOffsets(), sizes, slice.getStaticStrides(), shapeOf(large)))
      if (offset != ShapedType::kDynamic && step > 0)
        solver.require(length - 1 - offset - (size - 1) * step, op);
    return sizes;
  }

  /// Of what a `tensor.gather` gives, or a `tensor.scatter` takes.
  static Sizes gathered(Value large, Value indices, ArrayRef<int64_t> axes, Value small) {
    Sizes shape = shapeOf(indices).drop_back();
    bool keepsAxes = dimsOf(small).size() == shape.size() + dimsOf(large).size();
    for (auto [axis, length] : llvm::enumerate(shapeOf(large)))
      if (keepsAxes || !llvm::is_contained(axes, axis))
        shape.push_back(llvm::is_contained(axes, axis) ? 1 : length);
    return shape;
  }

  static Sizes collapsed(const Sizes &shape, ArrayRef<ReassociationIndices> groups) {
    return llvm::map_range(groups, [&](const ReassociationIndices &axes) {
      return shape.drop_front(axes.front()).take_front(axes.size()).product();
    });
  }

  Sizes joined(tensor::ConcatOp concat) {
    Sizes shape = shapeOf(op->getOperand(0));
    for (Value part : llvm::drop_begin(concat.getInputs()))
      for (auto [axis, length] : llvm::enumerate(shapeOf(part))) {
        if (axis == concat.getDim())
          shape[axis] += length;
        else
          solver.unify(shape[axis], length, op);
      }
    return shape;
  }

  /// The shape that all tensors among the operands have.
  Sizes common() {
    std::optional<Sizes> shape;
    for (Value operand : op->getOperands())
      if (isa<ShapedType>(operand.getType()))
        unify(*(shape = shape.value_or(shapeOf(operand))), shapeOf(operand));
    return shape.value_or(Sizes());
  }

  Sizes shapeFor(OpResult result) {
    return llvm::TypeSwitch<Operation *, Sizes>(op)
        .Case([&](linalg::LinalgOp structured) {
          return shapeOf(structured.getTiedOpOperand(result)->get());
        })
        .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto made) {
          return read(getMixedValues(dimsOf(result), made.getDynamicSizes(), op->getContext()));
        })
        .Case([&](tensor::CollapseShapeOp reshape) {
          return collapsed(shapeOf(reshape.getSrc()), reshape.getReassociationIndices());
        })
        .Case([&](tensor::ExpandShapeOp reshape) {
          Sizes shape = read(reshape.getMixedOutputShape());
          unify(shapeOf(reshape.getSrc()), collapsed(shape, reshape.getReassociationIndices()));
          return shape;
        })
        .Case([&](tensor::ExtractSliceOp slice) {
          return withoutAxes(visitSlice(slice, slice.getSource()), slice.getDroppedDims());
        })
        .Case([&](tensor::InsertSliceOp slice) {
          Sizes sizes = visitSlice(slice, slice.getDest());
          unify(shapeOf(slice.getSource()), withoutAxes(sizes, slice.getDroppedDims()));
          return shapeOf(slice.getDest());
        })
        .Case([&](tensor::PadOp pad) {
          Sizes shape = shapeOf(pad.getSource());
          for (auto [length, low, high] :
               llvm::zip(shape, read(pad.getMixedLowPad()), read(pad.getMixedHighPad())))
            length += low + high;
          return shape;
        })
        .Case([&](tensor::ConcatOp concat) { return joined(concat); })
        .Case([&](tensor::InsertOp insert) { return shapeOf(insert.getDest()); })
        .Case([&](tensor::GatherOp gather) {
          return gathered(gather.getSource(), gather.getIndices(), gather.getGatherDims(), result);
        })
        .Case([&](tensor::ScatterOp scatter) {
          unify(shapeOf(scatter.getSource()),
                gathered(scatter.getDest(), scatter.getIndices(), scatter.getScatterDims(),
                         scatter.getSource()));
          return shapeOf(scatter.getDest());
        })
        .Default([&](Operation *) {
          bool keepsShape = op->hasTrait<OpTrait::Elementwise>() ||
                            isa<linalg::SoftmaxOp, tensor::CastOp, UnrealizedConversionCastOp>(op);
          Sizes shape = keepsShape ? common() : Sizes();
          if (!keepsShape || shape.size() != dimsOf(result).size())
            solver.fail(op, "needs static shapes");
          return shape;
        });
  }

  func::FuncOp function;
  SizeSolver &solver;
  Operation *op = nullptr;
};

SmallVector<Value> valuesOf(func::FuncOp function) {
  SmallVector<Value> values(function.getArguments());
  for (Operation &op : function.front())
    llvm::append_range(values, op.getResults());
  return values;
}

/// A function whose arguments have their sizes written out is in rock already.
LogicalResult verifyWritten(func::FuncOp function) {
  for (Value value : valuesOf(function))
    if (Operation *op = value.getDefiningOp();
        !isStatic(value.getType()) &&
        (!rock::hasSizes(value.getType()) || (op && !isa<rock::RockDialect>(op->getDialect()))))
      return emitError(value.getLoc(), "#rock.sizes is for functions that have only rock's ops");
  return success();
}

} // namespace

std::set<Symbol> FunctionSizes::symbols() const {
  std::set<Symbol> all;
  for (const Sizes &sizes : parameters)
    for (const Size &size : sizes)
      size.collectSymbols(all);
  return all;
}

bool isDynamic(func::FuncOp function) {
  return !function.isExternal() &&
         llvm::any_of(valuesOf(function), [](Value value) { return !isStatic(value.getType()); });
}

FailureOr<FunctionSizes> inferSizes(func::FuncOp function) {
  SmallVector<Value> values = valuesOf(function);
  SmallVector<Type> written(ValueRange(values).getTypes());
  FunctionSizes sizes;
  if (llvm::any_of(written, [](Type type) { return !isStatic(type) && rock::hasSizes(type); })) {
    if (failed(verifyWritten(function)))
      return failure();
  } else {
    SizeSolver solver(function);
    while (solver.startAttempt()) {
      for (auto [value, type] : llvm::zip(values, written))
        value.setType(type);
      Attempt(function, solver).run();
    }
    if (solver.hasFailed())
      return failure();
    sizes.requirements = solver.requirements();
  }

  auto add = [&](Type type, Value value) {
    Sizes &own = sizes.parameters.emplace_back();
    if (auto shaped = dyn_cast<ShapedType>(type))
      for (auto [length, size] : llvm::zip(shaped.getShape(), shapeOf(value)))
        if (length == ShapedType::kDynamic)
          own.push_back(size);
  };
  for (auto [type, value] : llvm::zip(function.getArgumentTypes(), function.getArguments()))
    add(type, value);
  for (auto [type, value] :
       llvm::zip(function.getResultTypes(), function.front().back().getOperands()))
    add(type, value);
  return sizes;
}

std::optional<Size> scalarSize(Value scalar) {
  return ScalarSizes([](const Size &) { return false; }).of(scalar);
}

Sizes sizesOf(ArrayRef<OpFoldResult> lengths) {
  return llvm::map_to_vector(lengths, [](OpFoldResult length) {
    // The inference has required what this assumes.
    return ScalarSizes([](const Size &) { return true; }).of(length).value_or(0);
  });
}

Sizes loopExtents(Operation *op) {
  auto structured = cast<linalg::LinalgOp>(op);
  Sizes extents(structured.getNumLoops(), 0);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [axis, expr] :
         llvm::enumerate(structured.getMatchingIndexingMap(&operand).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(expr); loop && extents[loop.getPosition()] == 0)
        extents[loop.getPosition()] = shapeOf(operand.get())[axis];
  return extents;
}

} // namespace chert
