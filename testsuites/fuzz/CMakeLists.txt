# libFuzzer programs for the parsers; docs/suites.md says how to run them.
# chert_fuzzer(NAME MAIN SOURCES...) gives bin/fuzz-NAME. It holds instrumented copies of the named
# sources, which the linker then has no need to take from the library.
function(chert_fuzzer name main)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(fuzz-${name} ${main} Options.cpp ${sources})
  set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_compile_options(fuzz-${name} PRIVATE ${sanitize} -gline-tables-only)
  target_link_options(fuzz-${name} PRIVATE ${sanitize})
  target_link_libraries(fuzz-${name} PRIVATE chert-options $<LINK_ONLY:chert>)
endfunction()

chert_fuzzer(flags Flags.cpp harness/problems/*.cpp)
chert_fuzzer(perf-config PerfConfig.cpp passes/planning/*.cpp targets/TuningConfig.cpp targets/amdgpu/RocmlirConfig.cpp)
chert_fuzzer(suite Suite.cpp harness/suites/C*.cpp harness/suites/*Suite.cpp harness/suites/ExpandList.cpp)
chert_fuzzer(pasted-command PastedCommand.cpp harness/pasted/Commands.cpp harness/suites/ExpandList.cpp
             harness/problems/MIOpenDriver.cpp harness/problems/Flags.cpp)
chert_fuzzer(pasted-ir PastedIr.cpp harness/pasted/Text.cpp)
chert_fuzzer(results Results.cpp harness/suites/Results.cpp harness/suites/Baseline.cpp harness/suites/Page.cpp
             harness/run/CodeFacts.cpp support/Text.cpp)
chert_fuzzer(shaped-type ShapedType.cpp dialect/migraphx/StridedType.cpp)
chert_fuzzer(tensor-file TensorFile.cpp harness/tensors/RunFile.cpp harness/tensors/HostTensor.cpp support/Text.cpp)
chert_fuzzer(code-object CodeObject.cpp targets/amdgpu/emulator/*.cpp)
chert_fuzzer(onnx Onnx.cpp harness/onnx/*.cpp)
