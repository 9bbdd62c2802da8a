// What the kernel functions of a source problem take and give, and how that lies in memory.
#pragma once

#include "harness/tensors/HostTensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <vector>

namespace chert {

/// On an argument: its exact values, or the range that its seeded values are drawn from.
constexpr llvm::StringLiteral valuesAttrName = "chert.values";
constexpr llvm::StringLiteral rangeAttrName = "chert.range";
/// On an argument with `chert.values`: the function is right for no others.
constexpr llvm::StringLiteral fixedAttrName = "chert.fixed";
/// On an argument or a result: its name in the model that it comes from.
constexpr llvm::StringLiteral ownNameAttrName = "chert.name";

/// An argument or a result.
struct Parameter {
  /// In a run file: "arg0" or "result0", after "<function>/" if the module has several.
  std::string name;
  ElementType type;
  /// Logical, with length 1 on an axis of stride 0.
  Shape shape;
  /// In elements.
  Shape strides;
  int64_t bufferBytes = 0;
  /// For a result that is added to its buffer, the name of what that held before: "initial0".
  std::string initialName;
  /// For a result with `rock.in_place`, the argument whose buffer it takes. It has none of its own.
  std::optional<unsigned> inPlaceOf;
  /// For a result that the compiled program adds to, and so needs to start as zeros.
  bool isZeroed = false;
  /// From `chert.name`, or empty.
  std::string ownName;
  bool isWeight = false;

  /// Such as "result0 (logits)".
  std::string title() const { return ownName.empty() ? name : name + " (" + ownName + ")"; }

  bool accumulates() const { return !initialName.empty(); }
  /// Whether the buffer holds anything but the elements.
  bool hasGaps() const { return elementCount(shape) * type.deviceBits() != bufferBytes * 8; }
};

struct Signature {
  /// In the module that the signature was read from, which must outlive it.
  mlir::func::FuncOp function;
  std::string name;
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;
  /// Under `--one-launch`, a buffer need be aligned only to its elements.
  bool isOneLaunch = false;

  bool isUpdatedInPlace(size_t argument) const {
    return llvm::any_of(results,
                        [&](const Parameter &result) { return result.inPlaceOf == argument; });
  }
};

/// The names of its parameters start with `prefix`.
llvm::Expected<Signature> signatureOf(mlir::func::FuncOp function, const std::string &prefix);
/// One for each function with a body, in order. Fails if there is none.
llvm::Expected<std::vector<Signature>> signaturesOf(mlir::ModuleOp source);

/// The value that holds a result's elements: what the function returns, or what it writes into the
/// corner of a result with gaps.
mlir::Value writtenValue(mlir::func::FuncOp function, unsigned result);

/// Gives the tensors that have their own names those of a run file. The module is at any level.
llvm::Error usePlainNames(mlir::ModuleOp module, NamedTensors &tensors);

/// `element` has the tensor's bits.
mlir::DenseElementsAttr toAttribute(const HostTensor &tensor, mlir::Type element);

/// The tensor called `name`, with the parameter's type and shape. It may come with or without axes
/// of length 1, flat, or as plain bytes where safetensors has no name for the type.
llvm::Expected<HostTensor> findTensor(const NamedTensors &tensors, const std::string &name,
                                      const Parameter &parameter);

} // namespace chert
