// DEFINE: %{check} = FileCheck %s --implicit-check-not=llvm.func --check-prefixes
// RUN: chert-opt %s --arch gfx942 --chert-serialize | %{check}=CHECK,OBJECT
// RUN: chert-opt %s --arch sm_90 --chert-serialize | %{check}=CHECK,PTX
// A module that has its binary stays as it is.
// RUN: chert-opt %s --arch gfx942 --chert-serialize --chert-serialize | %{check}=CHECK,OBJECT
// RUN: %{status} 2 chert-opt %s --chert-serialize 2>&1 | grep 'error: no chip is named: give --arch'

// The launch gets its size from the kernel.
// CHECK: rock.launch @chert.kernels::@answer() with <grid = 3, block = 64, shared_bytes = 128>
func.func @host() -> tensor<1xi32> {
  %y = rock.launch @chert.kernels::@answer() : () -> tensor<1xi32>
  return %y : tensor<1xi32>
}

// The kernels become a code object, or PTX for the driver to finish.
// OBJECT: gpu.binary @chert.kernels {{.*}}chip = "gfx942"{{.*}}\7FELF{{.*}}answer.kd
// PTX: gpu.binary @chert.kernels {{.*}}.target sm_90a{{.*}}.entry answer({{.*}}st.global
module @chert.kernels {
  llvm.func @answer(%out: !llvm.ptr<1>) attributes {rock.launch = #rock.launch<grid = 3, block = 64, shared_bytes = 128>} {
    %value = llvm.mlir.constant(42 : i32) : i32
    llvm.store %value, %out : i32, !llvm.ptr<1>
    llvm.return
  }
}
