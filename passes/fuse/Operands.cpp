#include "passes/fuse/Operands.h"

#include "dialect/rock/Scalars.h"
#include "passes/import/Functions.h"
#include "targets/MatrixInstruction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

/// So many products of two i8 cannot overflow i32.
constexpr int64_t longestByteSum = (1 << 17) - 1;

Value yieldedBy(MapOp map) { return map.getRegion().front().back().getOperand(0); }

/// The tensor of the values that a scalar inside a map takes.
Value tensorOf(OpBuilder &b, Value scalar) {
  auto map = cast<MapOp>(scalar.getParentRegion()->getParentOp());
  if (scalar == yieldedBy(map))
    return map;
  Block &body = map.getRegion().front();
  DenseSet<Value> needed{scalar};
  auto isNeeded = [&](Value x) { return needed.contains(x); };
  for (Operation &op : llvm::reverse(body))
    if (llvm::any_of(op.getResults(), isNeeded))
      needed.insert_range(op.getOperands());
  SmallVector<BlockArgument> arguments = llvm::filter_to_vector(body.getArguments(), isNeeded);
  // A constant needs no input, but a map takes its shape from one.
  if (arguments.empty())
    arguments.push_back(body.getArgument(0));
  auto inputs = llvm::map_to_vector(
      arguments, [&](BlockArgument x) -> Value { return map.getInputs()[x.getArgNumber()]; });
  return createMap(b, map.getLoc(), inputs, [&](ValueRange elements) {
    IRMapping mapping;
    mapping.map(arguments, elements);
    for (Operation &op : body)
      if (llvm::any_of(op.getResults(), isNeeded))
        b.clone(op, mapping);
    return mapping.lookup(scalar);
  });
}

/// The least and the greatest value of a byte that was only widened, or of a small whole constant.
std::optional<Pair> rangeOfByte(OperandStep step) {
  bool isSigned = true;
  while (step.isComputed() && !step.type().isInteger(8) &&
         (isa<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp, arith::ExtUIOp>(step.op()) ||
          (isSigned && isa<arith::ExtSIOp>(step.op()))) &&
         step.type().getIntOrFloatBitWidth() >= 16) {
    isSigned = !isa<arith::UIToFPOp, arith::ExtUIOp>(step.op());
    step = step.operand(0);
  }
  APInt integer;
  APFloat number(0.0);
  std::optional<double> constant;
  if (step.op() && matchPattern(step.op(), m_ConstantInt(&integer)))
    constant = integer.roundToDouble(isSigned);
  else if (step.op() && matchPattern(step.op(), m_ConstantFloat(&number)) && number.isInteger())
    constant = number.convertToDouble();
  // Padding is zero.
  if (constant && std::abs(*constant) < 256)
    return Pair{std::min<int64_t>(int64_t(*constant), 0), std::max<int64_t>(int64_t(*constant), 0)};
  if (step.type().isInteger(8))
    return isSigned ? Pair{-128, 127} : Pair{0, 255};
  return std::nullopt;
}

/// The largest magnitude of a float that is the difference of two bytes. 0 for any other.
int64_t largestDifference(OperandStep step) {
  if (step.isComputed() && isa<arith::SIToFPOp>(step.op()))
    step = step.operand(0);
  if (!step.isComputed() || !isa<arith::SubIOp, arith::SubFOp>(step.op()) ||
      step.type().getIntOrFloatBitWidth() < 16)
    return 0;
  std::optional<Pair> codes = rangeOfByte(step.operand(0)), zeros = rangeOfByte(step.operand(1));
  return codes && zeros ? std::max((*codes)[1] - (*zeros)[0], (*zeros)[1] - (*codes)[0]) : 0;
}

} // namespace

OperandStep::OperandStep(Value start, ArrayRef<ViewOp> above) : value(start), views(above) {
  while (true) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (auto view = value.getDefiningOp<ViewOp>()) {
      views.push_back(view);
      value = view.getSource();
    } else if (auto map = value.getDefiningOp<MapOp>()) {
      value = yieldedBy(map);
    } else if (argument && isa<MapOp>(argument.getOwner()->getParentOp())) {
      value = argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber());
    } else {
      return;
    }
  }
}

Type OperandStep::type() const { return getElementTypeOrSelf(value); }

OperandStep OperandStep::beneathViews(Position &position) const {
  for (ViewOp view : views)
    position = sourcePosition(view, position);
  return {value, {}};
}

Value OperandStep::materialize(OpBuilder &b) const {
  Value tensor = isComputed() ? tensorOf(b, value) : value;
  for (ViewOp view : llvm::reverse(views))
    tensor = createView(b, view.getLoc(), tensor, shapeOf(view),
                        applyMap(view.getMap(), Index::variables(shapeOf(view))));
  return tensor;
}

Unwidened::Unwidened(const OperandStep &wide) : step(wide) {
  // f8E8M0FNU has no zero for a view to pad with.
  while (step.isComputed() && isa<arith::ExtFOp>(step.op()) &&
         !isa<Float8E8M0FNUType>(step.operand(0).type()))
    step = step.operand(0);

  if (step.type().isFloat() && bits() >= 16)
    largestWhole = largestDifference(step);
  // Integers of up to 8 bits are exact in f16 and in bf16.
  OperandStep integer = step;
  bool zeroExtends = false;
  if (step.isComputed() && bits() >= 16 && isa<arith::SIToFPOp, arith::UIToFPOp>(step.op())) {
    zeroExtends = isa<arith::UIToFPOp>(step.op());
    integer = step.operand(0);
  }
  while (integer.isComputed() && (isa<arith::ExtUIOp>(integer.op()) ||
                                  (isa<arith::ExtSIOp>(integer.op()) && !zeroExtends))) {
    if (integer.type().isInteger(8))
      break;
    zeroExtends = isa<arith::ExtUIOp>(integer.op());
    integer = integer.operand(0);
  }
  if (integer.type().isInteger(8)) {
    step = integer;
    isUnsigned = zeroExtends;
  }
}

Value Unwidened::materialize(OpBuilder &b, Type type) const {
  Value tensor = step.materialize(b);
  Location loc = tensor.getLoc();
  if (!isUnsigned)
    return createConvert(b, loc, tensor, type);
  return createMap(b, loc, tensor, [&](ValueRange x) {
    return convertScalar(b, loc, arith::ExtUIOp::create(b, loc, b.getI32Type(), x[0]), type);
  });
}

std::optional<std::array<Type, 2>> narrowTypes(const Unwidened &lhs, const Unwidened &rhs,
                                               const Size &depth) {
  std::array types{lhs.step.type(), rhs.step.type()};
  auto isByte = [](Type type) { return type.isInteger(8); };
  auto isSmallFloat = [](Type type) { return type.isFloat() && type.getIntOrFloatBitWidth() <= 8; };
  if (llvm::all_of(types, isSmallFloat) || (llvm::all_of(types, isByte) && !lhs.isUnsigned &&
                                            !rhs.isUnsigned && depth.most() <= longestByteSum))
    return types;
  Builder b(types[0].getContext());
  for (FloatType common : std::array<FloatType, 2>{b.getF16Type(), b.getBF16Type()}) {
    auto fits = [&](const Unwidened &operand) {
      return isByte(operand.step.type()) || canHold(common, operand.step.type()) ||
             (operand.largestWhole && operand.largestWhole <= 1 << common.getFPMantissaWidth());
    };
    if (fits(lhs) && fits(rhs))
      return std::array<Type, 2>{common, common};
  }
  return std::nullopt;
}

Size depthOf(Operation *op) {
  Sizes lhs = shapeOf(op->getOperand(0));
  auto conv = dyn_cast<ConvOp>(op);
  if (!conv)
    return lhs[2];
  if (conv.getDirection() == Direction::BackwardWeight)
    return lhs[0] * llvm::product_of(lhs.drop_front(3));
  return lhs[2] * llvm::product_of(conv.getFilterShape().drop_front(3));
}

void forEachContraction(ModuleOp module, bool onlyConvolutions,
                        function_ref<void(Operation *)> visit) {
  auto qualifies = [&](Operation *op) {
    auto matmul = dyn_cast<MatmulOpInterface>(op);
    auto gemm = dyn_cast<GemmOp>(op);
    bool isOpen = matmul && !matmul.getPlanAttr() && !(gemm && gemm.getScaleA());
    return (isa<ConvOp>(op) || (isOpen && !onlyConvolutions)) &&
           accumulatorTypeOf(op->getOperand(0).getType(), op->getOperand(1).getType())
                   .getIntOrFloatBitWidth() == 32;
  };
  for (auto function : module.getOps<func::FuncOp>())
    llvm::for_each(llvm::filter_to_vector(llvm::make_pointer_range(function.getOps()), qualifies),
                   visit);
  eraseDeadOpsOfKernels(module);
}

void eraseDeadOpsOfKernels(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      eraseDeadOps(function);
}

} // namespace chert
