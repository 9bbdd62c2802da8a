// The rows of chips and of instructions, against LLVM's own tables.
#include "targets/Target.h"

#include "llvm/IR/Intrinsics.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Regex.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/TargetParser.h"

#include <gtest/gtest.h>

namespace chert {
namespace {

using enum Capability;

TEST(Chips, HaveWhatLlvmSaysTheyHave) {
  // A capability holds where all the features of any one of its lines do.
  const std::multimap<Capability, llvm::StringRef> features{
      {Mfma, "+mai-insts"},
      {MfmaBf16x4, "+gfx90a-insts"},
      {UnifiedRegisters, "+gfx90a-insts"},
      {MfmaI8x4, "+mai-insts,-gfx940-insts"},
      {MfmaI8x8, "+gfx940-insts"},
      {MfmaWide, "+gfx950-insts"},
      {Wmma, "+gfx11-insts"},
      {WmmaUnrepeated, "+gfx12-insts"},
      {Dot, "+dot10-insts"},
      {Fp8Fnuz, "+fp8-insts,-gfx950-insts"},
      {Fp8Ocp, "+fp8-conversion-insts,+gfx950-insts"},
      {Fp8Ocp, "+fp8-conversion-insts,+gfx12-insts"},
      {ScaledMatrix, "+gfx950-insts"},
      {ScalingConversions, "+fp8-cvt-scale-insts,+fp4-cvt-scale-insts"},
      {Bf16Conversions, "+bf16-cvt-insts"},
      {DirectToLds, "+vmem-to-lds-load-insts,+mai-insts"},
      {WideDirectToLds, "+gfx950-insts"},
      {TransposingReads, "+gfx950-insts"}};
  for (const Chip &chip : allChips()) {
    if (chip.vendor != Vendor::Amd)
      continue;
    auto machine = Target::of(chip).createMachine({&chip});
    auto holds = [&](llvm::StringRef line) {
      return llvm::all_of(llvm::split(line, ','), [&](llvm::StringRef feature) {
        return llvm::any_of(machine->getMCSubtargetInfo()->getEnabledProcessorFeatures(),
                            [&](const auto &on) { return on.Key == feature.drop_front(); }) ==
               (feature[0] == '+');
      });
    };
    std::map<Capability, bool> expected;
    for (auto [capability, line] : features)
      expected[capability] |= holds(line);
    for (auto [capability, has] : expected)
      EXPECT_EQ(chip.has(capability), has)
          << chip.name.str() << " " << capabilityName(capability).str();
    EXPECT_TRUE(holds("+addressablelocalmemorysize" + std::to_string(chip.sharedBytes)))
        << chip.name.str();
    EXPECT_EQ(chip.registersPerSimd == 1536, holds("+allocate1_5xvgprs")) << chip.name.str();
  }
}

TEST(Chips, IncludeEveryRdnaChipSinceTheSecondGeneration) {
  llvm::SmallVector<llvm::StringRef> known;
  llvm::AMDGPU::fillValidArchListAMDGCN(known);
  llvm::erase_if(
      known, [](llvm::StringRef name) { return !llvm::Regex("^gfx(103|11.|120).$").match(name); });
  EXPECT_GE(known.size(), 17U);
  for (llvm::StringRef name : known)
    EXPECT_TRUE(llvm::any_of(allChips(), [&](const Chip &chip) { return chip.name == name; }))
        << name.str();
}

TEST(Instructions, CoverTheirShapesWithOneWaveEach) {
  for (const Chip &chip : allChips())
    for (const MatrixInstruction &row : InstructionSet::of(chip).matrix) {
      SCOPED_TRACE(chip.name.str() + " " + row.name);
      auto bytesDeep = [&](Element type) { return type == Element::E2M1 ? row.k / 2 : row.k; };
      EXPECT_EQ(row.a.extent(), (Pair{row.m, bytesDeep(row.typeA)}));
      EXPECT_EQ(row.c.extent(), (Pair{row.m, row.n}));
      if (row.kind != MatrixInstruction::Kind::Async)
        EXPECT_EQ(row.b.extent(), (Pair{bytesDeep(row.typeB), row.n}));
      EXPECT_TRUE(row.a.isComplete() && row.b.isComplete() && row.c.isComplete());
      EXPECT_EQ(countOf(row.c.lanes), chip.waveSize);
      if (!row.intrinsic.empty())
        EXPECT_NE(llvm::Intrinsic::lookupIntrinsicID(row.intrinsic),
                  llvm::Intrinsic::not_intrinsic);
    }
}

} // namespace
} // namespace chert
