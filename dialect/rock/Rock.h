// The rock dialect: see RockOps.td.
#pragma once

#include "dialect/rock/Shapes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/rock/dialects.h.inc"
#include "dialect/rock/enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/rock/attrdefs.h.inc"

#include "dialect/rock/op-interfaces.h.inc"
#define GET_OP_CLASSES
#include "dialect/rock/ops.h.inc"

namespace chert::rock {

/// The nested module, and later the `gpu.binary`, that holds the kernels.
constexpr llvm::StringLiteral kernelsName = "chert.kernels";
/// On a module or function: the chip to compile for.
constexpr llvm::StringLiteral archAttrName = "rock.arch";
/// On a module or function: how many compute units to plan for, if not the chip's usual number.
constexpr llvm::StringLiteral computeUnitsAttrName = "rock.num_cu";
/// On a module: each function must become one kernel, with no workspace.
constexpr llvm::StringLiteral oneLaunchAttrName = "rock.one_launch";
/// On a function that must be one kernel: its matmul may be split along K, with atomic additions.
constexpr llvm::StringLiteral splitKAttrName = "rock.enable_splitk_for_tuning";
/// On a result of a compiled function: its buffer must be zero before the launch.
constexpr llvm::StringLiteral zeroedAttrName = "rock.zeroed";
/// On a function result: it is added to what its buffer holds.
constexpr llvm::StringLiteral accumulateAttrName = "rock.accumulate";
/// On a function result: the number of the argument whose buffer it takes.
constexpr llvm::StringLiteral inPlaceAttrName = "rock.in_place";
/// On a function's argument: it has the same values in every call.
constexpr llvm::StringLiteral weightAttrName = "chert.weight";
/// On a kernel's argument: its workgroups pass values to each other through the buffer, so it is
/// written although it is an input. Stream-K's starts with a counter for each workgroup, which is
/// zero between launches, and goes on with their partial sums.
constexpr llvm::StringLiteral scratchAttrName = "rock.scratch";
constexpr int64_t mostStreamKWorkgroups = 4096;

/// Of a `RowOpInterface`: what a workgroup of 1,024 threads can keep, at 32 elements each.
constexpr int64_t longestHeldRow = 1 << 15;

/// Whether the value is a kernel's argument with `rock.scratch`.
bool isScratch(mlir::Value value);

/// The argument that a result of a `func.func` names in `rock.in_place`, or null.
mlir::BlockArgument argumentUpdatedBy(mlir::Operation *function, unsigned result);
/// Whether any result names this value.
bool isUpdatedInPlace(mlir::Value value);

/// The field that users call "typical", "min", "max" or "divisor". Null for any other name.
int64_t *fieldOf(Symbol &symbol, llvm::StringRef name);

/// The block holds nothing but `arith` and `math` ops on scalars, before its terminator.
mlir::LogicalResult verifyScalarOps(mlir::Block &block);

} // namespace chert::rock
