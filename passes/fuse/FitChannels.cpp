// TMA loads one tap of a convolution at a time, so a tap's channels must fill whole rows of at
// least 32 bytes.
#include "passes/analysis/Contiguity.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Transfers.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/Instructions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_FITCHANNELSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

constexpr unsigned channelAxis = 2;
constexpr int64_t shortestRowBytes = 32;
/// Below so many multiply-adds in all, or so many for each element that is copied, repacking does
/// not pay.
constexpr double leastWork = 1e8, leastReuse = 128;

/// Whether the operands are in memory, in types that the matrix instructions take as they are.
bool couldUseTma(ConvOp conv, const Chip &chip) {
  Type image = getElementTypeOrSelf(conv.getLhs()), filter = getElementTypeOrSelf(conv.getRhs());
  auto choices = suitableInstructions(chip, image, filter, usualSize(chip), /*scaled=*/false);
  return InstructionSet::of(chip).tma && !choices.empty() &&
         typeOf(choices[0]->typeA, conv.getContext()) == image &&
         typeOf(choices[0]->typeB, conv.getContext()) == filter &&
         llvm::all_of(conv.getOperands(), [](Value operand) {
           Position position{Index::variables(shapeOf(operand))};
           return isStored(lookThroughViews(operand, position));
         });
}

/// Folds the taps of the last axis into the channels of an image or a filter. The last axis gets
/// this `length`, and its element `i` for a tap is at `position(i, tap)` of the old one. For
/// example, 3 channels and 7 taps become 21 channels and one tap.
Value joinTaps(OpBuilder &b, Value tensor, const Size &taps, const Size &length,
               function_ref<Index(const Index &, const Index &)> position) {
  Sizes shape(shapeOf(tensor));
  Size channels = shape[channelAxis];
  shape[channelAxis] *= taps;
  shape.back() = length;
  SmallVector<Index> at = Index::variables(shape);
  at.back() = position(at.back(), at[channelAxis] / channels);
  at[channelAxis] = at[channelAxis] % channels;
  return createView(b, tensor.getLoc(), tensor, shape, at);
}

/// Padded with zeros.
Value withChannels(OpBuilder &b, Value tensor, int64_t channels) {
  Sizes shape(shapeOf(tensor));
  shape[channelAxis] = channels;
  return createView(b, tensor.getLoc(), tensor, shape, Index::variables(shape));
}

/// Afterwards the filter has one tap along its last axis, and the others are channels.
void joinLastTaps(OpBuilder &b, ConvOp conv) {
  Size taps = conv.getFilterShape().back();
  Value image = joinTaps(b, conv.getLhs(), taps, conv.getOutputShape().back(),
                         [&](const Index &output, const Index &tap) {
                           return output * conv.getStrides().back() +
                                  tap * conv.getDilations().back() - conv.getPadding().back();
                         });
  Value filter =
      joinTaps(b, conv.getRhs(), taps, 1, [](const Index &, const Index &tap) { return tap; });
  conv->setOperands({image, filter});
  SmallVector<int64_t> strides(conv.getStrides()), padding(conv.getPadding());
  strides.back() = 1;
  padding.back() = 0;
  conv.setStrides(strides);
  conv.setPadding(padding);
}

/// Makes the zeros that views put round the image the convolution's own padding.
void absorbPadding(OpBuilder &b, ConvOp conv) {
  Sizes shape = conv.getImageShape();
  SmallVector<int64_t> padding(conv.getPadding());
  Position read{Index::variables(shape)};
  lookThroughViews(conv.getLhs(), read);
  SmallVector<int64_t> before(shape.size(), 0);
  for (const auto &[index, extent] : read.bounds)
    for (size_t axis = channelAxis + 1; axis < shape.size(); ++axis)
      if (int64_t zeros = -index.constant();
          index + zeros == Index::variable(axis, conv.getImageShape()[axis]) && zeros >= 0 &&
          shape[axis].isAtLeast(zeros + extent) && before[axis] == 0) {
        shape[axis] = extent;
        padding[axis - channelAxis - 1] += before[axis] = zeros;
      }
  SmallVector<Index> at = Index::variables(shape);
  for (auto [coordinate, zeros] : llvm::zip(at, before))
    coordinate = coordinate + zeros;
  conv.getLhsMutable().assign(createView(b, conv.getLoc(), conv.getLhs(), shape, at));
  conv.setPadding(padding);
}

/// Where neighbouring taps are neighbouring pixels, their channels lie side by side in an image
/// with its channels last, and the joined taps of neighbouring outputs are overlapping rows of it.
/// So only the image itself is stored, with so many channels that each such row starts at a
/// multiple of 16 bytes: 4 for 7 taps of 3 channels of f16 and a stride of 2. Gives whether that is
/// possible.
bool storeForOverlaps(OpBuilder &b, ConvOp conv) {
  int64_t vector = vectorBytes / tile::elementBytes(conv.getLhs().getType());
  int64_t stride = conv.getStrides().back(), taps = conv.getFilterShape().back().value();
  int64_t given = conv.getFilterShape()[channelAxis].value();
  auto channels = int64_t(llvm::alignTo(given, vector / std::gcd(vector, stride)));
  auto rowsOf = [&](int64_t count) { return llvm::divideCeilSigned(count * taps, 4 * vector); };
  if (conv.getDilations().back() != 1 || stride >= taps || rowsOf(channels) > rowsOf(given))
    return false;
  // TMA can follow the taps of the other axes only if it has their bounds to check.
  absorbPadding(b, conv);
  if (llvm::is_contained(conv.getPadding().drop_back(), 0))
    return false;
  Location loc = conv.getLoc();
  Sizes shape = conv.getImageShape();
  SmallVector<int64_t> padding(conv.getPadding());
  shape[channelAxis] = channels;
  shape.back() = roundUp((conv.getOutputShape().back() - 1) * stride + taps, stride);
  SmallVector<Index> at = Index::variables(shape);
  at.back() = at.back() - std::exchange(padding.back(), 0);
  Value image = repacked(b, loc, createView(b, loc, conv.getLhs(), shape, at), channelAxis,
                         /*alignsRows=*/false);
  conv->setOperands({image, withChannels(b, conv.getRhs(), channels)});
  conv.setPadding(padding);
  return true;
}

void fitChannels(ConvOp conv, const Machine &machine) {
  if (conv.getDirection() != Direction::Forward || !conv.getFilterShape().isStatic() ||
      !couldUseTma(conv, machine.chip))
    return;
  SmallVector<int64_t> filter = conv.getFilterShape().values();
  int64_t shortest = shortestRowBytes / tile::elementBytes(conv.getLhs().getType());
  int64_t channels = filter[channelAxis];
  int64_t taps = llvm::product_of(llvm::drop_begin(filter, channelAxis + 1));
  bool joins = 2 * channels <= shortest;
  double work = double(numElements(conv).typical()) * double(taps * channels);
  auto copied = double(numElements(conv.getLhs()).typical());
  if (joins)
    copied *= double(filter.back()) / double(conv.getStrides().back());
  if (taps == 1 || channels % shortest == 0 || (joins && filter.back() == 1) ||
      work < std::max(leastWork, leastReuse * copied))
    return;

  emitRemark(conv.getLoc()) << "TMA cannot fetch " << channels
                            << " channels at once, so a launch repacks each operand first";
  OpBuilder b(conv);
  bool isImageStored = joins && storeForOverlaps(b, conv);
  if (joins)
    joinLastTaps(b, conv);
  int64_t count = conv.getFilterShape()[channelAxis].value();
  count = int64_t(llvm::alignTo(count, count > shortest ? 2 * shortest : shortest));
  Value image = withChannels(b, conv.getLhs(), count);
  if (!isImageStored)
    image = repacked(b, conv.getLoc(), image, channelAxis);
  conv->setOperands(
      {image, repacked(b, conv.getLoc(), withChannels(b, conv.getRhs(), count), channelAxis)});
}

struct FitChannels : RewritePass<impl::FitChannelsPassBase<FitChannels>, ConvOp, fitChannels> {};

} // namespace
} // namespace chert
