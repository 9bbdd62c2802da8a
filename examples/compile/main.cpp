// Compiles a GEMM with chert's library: compile-gemm CHIP OBJECT.
#include "harness/Session.h"
#include "passes/Pipelines.h"
#include "support/Files.h"

constexpr const char *problem = R"(
func.func @gemm(%a: tensor<1x96x64xf16>, %b: tensor<1x64x80xf16>) -> tensor<1x96x80xf32> {
  %c = rock.gemm %a, %b : tensor<1x96x64xf16>, tensor<1x64x80xf16> -> tensor<1x96x80xf32>
  return %c : tensor<1x96x80xf32>
})";

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: compile-gemm CHIP OBJECT\n";
    return 2;
  }
  llvm::ExitOnError orExit("compile-gemm: ");
  chert::Session session;
  mlir::OwningOpRef<mlir::ModuleOp> module = orExit(session.parse(problem, "problem"));
  orExit(chert::setArch(*module, orExit(chert::TargetId::parse(argv[1]))));
  chert::Program program = orExit(chert::compile(*module));

  orExit(chert::writeOutput(argv[2], program.object));
  for (const chert::Launch &launch : program.functions.front().launches)
    llvm::outs() << "launch " << launch.kernel << " on " << launch.grid.str() << " workgroups of "
                 << launch.block << " threads\n";
}
