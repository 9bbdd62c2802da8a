// Each of the compiler's repairs is proved by taking it out: the emulator then fails a kernel that
// passes with it.
#include "targets/Backend.h"
#include "targets/Target.h"
#include "testsuites/unit/emulator/Kernels.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

#include <numeric>

using namespace llvm;

namespace chert::emulator::test {
namespace {

Expected<std::string> generate(StringRef arch, StringRef ir, ArrayRef<Repair> repairs,
                               bool asAssembly = false) {
  TargetId id = cantFail(TargetId::parse(arch));
  std::unique_ptr<TargetMachine> machine = Target::of(*id.chip).createMachine(id);
  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseAssemblyString(ir, diagnostic, context);
  if (!module)
    return badInput("{0}", diagnostic.getMessage());
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return generateCode(*module, *machine, repairs, asAssembly);
}

std::string compileWithout(StringRef left, StringRef arch, StringRef ir) {
  auto kept = filter_to_vector(amdgpu().repairs(), [&](const Repair &r) { return r.name != left; });
  return cantFail(amdgpu().link(cantFail(generate(arch, ir, kept))));
}

std::string compileRepaired(StringRef arch, StringRef ir) { return compileWithout("", arch, ir); }

void expectCures(StringRef repair, StringRef rule, ArrayRef<StringRef> archs, StringRef ir) {
  for (StringRef arch : archs) {
    SCOPED_TRACE(arch.str());
    std::string report = hazardsIn(compileWithout(repair, arch, ir));
    EXPECT_TRUE(StringRef(report).contains(("hazard " + rule + ":").str())) << report;
    EXPECT_EQ(hazardsIn(compileRepaired(arch, ir)), "");
  }
}

template <typename T>
std::vector<T> resultOf(StringRef object, std::vector<T> in, size_t count, uint32_t threads = 1) {
  std::vector<T> out(count);
  EXPECT_TRUE(succeeds(run(object, dispatchOf({bytesOf(in), bytesOf(out)}, threads))));
  return out;
}

TEST(Repairs, PadAWideStoreWithAScalarOffset) {
  expectCures("wait-states", "store-data", {"gfx942", "gfx950"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(8) inreg %to, i32 %offset) {
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %one = insertelement <4 x i32> poison, i32 %thread, i32 0
      %data = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
      call void @llvm.amdgcn.raw.ptr.buffer.store.v4i32(<4 x i32> %data, ptr addrspace(8) %to, i32 0, i32 %offset, i32 0)
      call void @llvm.amdgcn.sched.barrier(i32 0)
      %next = add <4 x i32> %data, <i32 1, i32 2, i32 3, i32 4>
      call void @llvm.amdgcn.raw.ptr.buffer.store.v4i32(<4 x i32> %next, ptr addrspace(8) %to, i32 16, i32 %offset, i32 0)
      ret void
    })");
}

TEST(Repairs, PadTheShorterPath) {
  expectCures("wait-states", "mfma-result", {"gfx908", "gfx90a", "gfx942", "gfx950"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
    entry:
      %x = uitofp i32 %n to float
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %x, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
      %isZero = icmp eq i32 %n, 0
      br i1 %isZero, label %long, label %short
    long:
      call void @llvm.amdgcn.s.sleep(i32 1)
      call void @llvm.amdgcn.s.sleep(i32 3)
      call void @llvm.amdgcn.s.sleep(i32 3)
      call void @llvm.amdgcn.s.sleep(i32 3)
      call void @llvm.amdgcn.s.sleep(i32 3)
      br label %join
    short:
      call void @llvm.amdgcn.s.setprio(i16 1)
      br label %join
    join:
      store <4 x float> %d, ptr addrspace(1) %out
      ret void
    })");
}

TEST(Repairs, PadBetweenTwoKindsOfMfma) {
  expectCures("wait-states", "mfma-to-accumulator", {"gfx950"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %out, <8 x half> %wide, <4 x half> %narrow) {
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x32.f16(<8 x half> %wide, <8 x half> %wide, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
      %e = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %narrow, <4 x half> %narrow, <4 x float> %d, i32 0, i32 0, i32 0)
      store <4 x float> %e, ptr addrspace(1) %out
      ret void
    })");
}

TEST(Repairs, PadBetweenADotProductAndAnMfma) {
  expectCures("wait-states", "dot-result", {"gfx90a"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %out, <2 x half> %pair) {
      %x = call float @llvm.amdgcn.fdot2(<2 x half> %pair, <2 x half> %pair, float 1.0, i1 false)
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %x, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
      store <4 x float> %d, ptr addrspace(1) %out
      ret void
    })");
}

TEST(Repairs, PadBetweenAnAgprReadAndALoadToLds) {
  expectCures("wait-states", "accvgpr-read", {"gfx908"}, R"(
    @lds = addrspace(3) global [64 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(8) %in) {
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 1.0, float 1.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
      %words = bitcast <4 x float> %d to <4 x i32>
      %offset = extractelement <4 x i32> %words, i32 0
      call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %in, ptr addrspace(3) @lds, i32 4, i32 %offset, i32 0, i32 0, i32 0)
      ret void
    })");
}

TEST(Repairs, KeepAWmmaOutOfABranch) {
  std::string ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
    entry:
      %x = load volatile <16 x half>, ptr addrspace(1) %in
      %d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %x, <16 x half> %x, <8 x float> zeroinitializer)
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %isFirst = icmp eq i32 %thread, 0
      br i1 %isFirst, label %store, label %end
    store:
      store <8 x float> %d, ptr addrspace(1) %out
      br label %end
    end:
      ret void
    })";
  std::vector<uint32_t> ones(8, 0x3C003C00), out(8);
  EXPECT_TRUE(fails(run(compileWithout("sunk-wmma", "gfx1100", ir),
                        dispatchOf({bytesOf(ones), bytesOf(out)}, 32)),
                    Status::Wrong, {"needs all lanes on"}));
  EXPECT_EQ(resultOf(compileRepaired("gfx1100", ir), ones, 8, 32)[0], 0x41800000U);
}

TEST(Repairs, NegateEveryElement) {
  StringRef ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %words = load volatile <2 x i32>, ptr addrspace(1) %in
      %isZero = icmp eq <2 x i32> %words, zeroinitializer
      %chosen = select <2 x i1> %isZero, <2 x i32> splat (i32 7), <2 x i32> %words
      %floats = bitcast <2 x i32> %chosen to <2 x float>
      %negated = fneg <2 x float> %floats
      store <2 x float> %negated, ptr addrspace(1) %out
      ret void
    })";
  for (StringRef arch : {"gfx90a", "gfx1100"}) {
    EXPECT_EQ(resultOf<float>(compileWithout("negated-words", arch, ir), {1, 2}, 2),
              (std::vector<float>{1, -2}));
    EXPECT_EQ(resultOf<float>(compileRepaired(arch, ir), {1, 2}, 2), (std::vector<float>{-1, -2}));
  }
}

TEST(Repairs, KeepShiftCountsOutOfTheLastRegister) {
  StringRef ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) "amdgpu-agpr-alloc"="0" {
      %count = call i32 asm "v_mov_b32 $0, 5", "={v7}"()
      %wide = zext i32 %count to i64
      %x = load i64, ptr addrspace(1) %in
      %shifted = shl i64 %x, %wide
      store i64 %shifted, ptr addrspace(1) %out
      ret void
    })";
  expectCures("shift-counts", "shift64", {"gfx942", "gfx950"}, ir);
  EXPECT_EQ(resultOf<uint64_t>(compileRepaired("gfx942", ir), {0x80000001}, 1)[0], 0x1000000020U);
}

TEST(Repairs, CopyTheHighHalfForAPackedFma) {
  StringRef ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %a = load volatile <2 x float>, ptr addrspace(1) %in
      %at = getelementptr <2 x float>, ptr addrspace(1) %in, i32 1
      %b = load volatile <2 x float>, ptr addrspace(1) %at
      %high = shufflevector <2 x float> %b, <2 x float> poison, <2 x i32> <i32 1, i32 1>
      %swapped = shufflevector <2 x float> %b, <2 x float> poison, <2 x i32> <i32 1, i32 0>
      %c = call <2 x float> @llvm.fma(<2 x float> %a, <2 x float> %high, <2 x float> %b)
      %d = call <2 x float> @llvm.fma(<2 x float> %a, <2 x float> %swapped, <2 x float> %c)
      store <2 x float> %d, ptr addrspace(1) %out
      ret void
    })";
  expectCures("crossed-halves", "packed-fma", {"gfx950"}, ir);
  EXPECT_EQ(resultOf<float>(compileRepaired("gfx950", ir), {2, 3, 5, 7}, 2),
            (std::vector<float>{2 * 7 + 2 * 7 + 5, 3 * 5 + 3 * 7 + 7}));
}

TEST(Repairs, CommuteDualIssuePairsOfOneParity) {
  StringRef ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %a = load volatile <4 x float>, ptr addrspace(1) %in
      %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 1
      %b = load volatile <4 x float>, ptr addrspace(1) %at
      %c = shufflevector <4 x float> %a, <4 x float> %b, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
      %d = shufflevector <4 x float> %a, <4 x float> %b, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
      %e = fsub <4 x float> %c, %d
      store <4 x float> %e, ptr addrspace(1) %out
      ret void
    })";
  expectCures("same-parity-pairs", "dual-issue-parity", {"gfx1100", "gfx1151"}, ir);
  EXPECT_EQ(resultOf<float>(compileRepaired("gfx1100", ir), {1, 2, 4, 8, 16, 32, 64, 128}, 4),
            (std::vector<float>{-1, -4, -16, -64}));
  std::string assembly = cantFail(generate("gfx1100", ir, amdgpu().repairs(), /*asAssembly=*/true));
  EXPECT_EQ(StringRef(assembly).count(" :: "), 2U) << assembly;
}

TEST(Repairs, SeparateDualIssuePairsThatCannotCommute) {
  expectCures("same-parity-pairs", "dual-issue-parity", {"gfx1100"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %a = load volatile <4 x float>, ptr addrspace(1) %in
      %even = shufflevector <4 x float> %a, <4 x float> poison, <2 x i32> <i32 0, i32 2>
      %scaled = fmul <2 x float> %even, <float 4.0, float 0.5>
      store <2 x float> %scaled, ptr addrspace(1) %out
      ret void
    })");
}

TEST(Repairs, WaitForVccLowPastAWriteToVccHigh) {
  expectCures("vcc-halves", "valu-sgpr-write", {"gfx1201"}, R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %isFirst = icmp eq i32 %thread, 0
      %a = select i1 %isFirst, i32 100, i32 %thread
      %isLow = icmp ult i32 %a, 7
      %mask = call i32 @llvm.amdgcn.ballot.i32(i1 %isLow)
      call void asm sideeffect "", "{vcc_lo}"(i32 %mask)
      call void @llvm.amdgcn.sched.barrier(i32 0)
      %sum = add i32 %n, 1
      call void asm sideeffect "", "{vcc_hi}"(i32 %sum)
      call void @llvm.amdgcn.sched.barrier(i32 0)
      %sameMask = call i32 asm sideeffect "", "={vcc_lo}"()
      %b = add i32 %a, %sameMask
      store i32 %b, ptr addrspace(1) %out
      ret void
    })");
}

// This one is a feature of the target machine, and no pass.
TEST(Repairs, PartAPermlaneFromACompareOnRdna2) {
  StringRef ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(8) %out) {
    entry:
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %acts = icmp ult i32 %thread, 20
      br i1 %acts, label %block, label %join
    block:
      %other = call i32 @llvm.amdgcn.permlanex16(i32 %thread, i32 %thread, i32 0, i32 0, i1 false, i1 false)
      call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %other, ptr addrspace(8) %out, i32 0, i32 0, i32 0)
      br label %join
    join:
      ret void
    })";
  EXPECT_TRUE(StringRef(hazardsIn(compile("gfx1030", ir))).contains("exec-to-permlane"));
  EXPECT_EQ(hazardsIn(compileRepaired("gfx1030", ir)), "");
}

TEST(Repairs, KeepTheWaitOfAFenceAtTheTopOfALoop) {
  // Two waves hand values to each other, through the two halves of LDS in turn.
  StringRef ir = R"(
    @lds = addrspace(3) global [2 x [128 x i32]] poison
    define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="128,128" {
    entry:
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %partner = xor i32 %thread, 64
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 1
      %old = and i32 %i, 1
      %new = and i32 %next, 1
      %from = getelementptr [128 x i32], ptr addrspace(3) @lds, i32 %old, i32 %partner
      %to = getelementptr [128 x i32], ptr addrspace(3) @lds, i32 %new, i32 %thread
      fence syncscope("workgroup") release
      call void @llvm.amdgcn.s.barrier()
      fence syncscope("workgroup") acquire
      %value = load i32, ptr addrspace(3) %from
      %sum = add i32 %value, 1
      store i32 %sum, ptr addrspace(3) %to
      %again = icmp ult i32 %next, 4
      br i1 %again, label %loop, label %end
    end:
      ret void
    })";
  for (StringRef arch : {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"}) {
    SCOPED_TRACE(arch.str());
    EXPECT_TRUE(fails(run(compileWithout("fence-waits", arch, ir), dispatchOf({}, 128)),
                      Status::Wrong, {"LDS"}));
    EXPECT_TRUE(succeeds(run(compileRepaired(arch, ir), dispatchOf({}, 128))));
  }
}

TEST(Repairs, KeepAChainOfShiftAddsInEveryLane) {
  constexpr unsigned links = 6;
  std::string ir = R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %x0 = call i32 @llvm.amdgcn.workitem.id.x()
      %addend = load i32, ptr addrspace(1) %in
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %x0
  )";
  std::vector<uint32_t> expected(64);
  std::iota(expected.begin(), expected.end(), 0);
  for (unsigned i = 0; i < links; ++i) {
    ir += formatv("%s{0} = shl i32 %x{0}, 2\n%x{1} = add i32 %s{0}, %addend\n", i, i + 1);
    for (uint32_t &value : expected)
      value = 4 * value + 3;
  }
  ir += "store i32 %x" + std::to_string(links) + ", ptr addrspace(1) %to\nret void }";
  EXPECT_NE(resultOf<uint32_t>(compileWithout("vector-shift-adds", "gfx950", ir), {3}, 64, 64),
            expected);
  EXPECT_EQ(resultOf<uint32_t>(compileRepaired("gfx950", ir), {3}, 64, 64), expected);
}

// No emulator runs PTX, so this looks for the form that ptxas gets right.
TEST(Repairs, EndAQuotientInAShiftForPtxas) {
  StringRef ir = R"(
    define i32 @f(i16 %x, i32 %addend) {
      %wide = zext i16 %x to i32
      %quotient = udiv i32 %wide, 7
      %sum = add i32 %quotient, %addend
      ret i32 %sum
    })";
  auto shifts = [&](ArrayRef<Repair> repairs) {
    std::string ptx = cantFail(generate("sm_90", ir, repairs, /*asAssembly=*/true));
    EXPECT_TRUE(StringRef(ptx).contains("mul.hi.u32")) << ptx;
    return StringRef(ptx).contains("shr.u32");
  };
  EXPECT_FALSE(shifts({}));
  EXPECT_TRUE(shifts(Target::of(*cantFail(TargetId::parse("sm_90")).chip).repairs()));
}

TEST(Repairs, WithoutAPlaceAreAnInternalError) {
  Repair lost{"lost", "no-such-pass", amdgpu().repairs().front().create};
  Failure failure = takeFailure(generate("gfx942", "", lost).takeError());
  EXPECT_EQ(failure.status, Status::Internal);
  EXPECT_TRUE(StringRef(failure.text).contains("no pass 'no-such-pass'")) << failure.text;
}

} // namespace
} // namespace chert::emulator::test
