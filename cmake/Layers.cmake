# How the folders of the one static library are built.

add_library(chert-options INTERFACE)
target_include_directories(chert-options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(chert-options SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/generated ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
# NDEBUG matches the packaged LLVM's headers; chert's own checks (support/Check.h) are always on.
target_compile_definitions(chert-options INTERFACE NDEBUG)
# -O1 builds in two thirds of the time of -O2, and only the numeric loops can tell the difference.
target_compile_options(chert-options INTERFACE
  -O1 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  "SHELL:-Xclang -fno-pch-timestamp")
target_link_options(chert-options INTERFACE -fuse-ld=lld)

add_custom_target(chert-generated)

# chert_tablegen(Ops.td Ops.h.inc -gen-op-decls): the output is included by its path from the root.
function(chert_tablegen input output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  get_filename_component(directory ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${directory})
  add_custom_command(OUTPUT ${path}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} -I ${PROJECT_SOURCE_DIR}
            -I ${LLVM_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${input}
            --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${input} DEPFILE ${path}.d)
  string(MAKE_C_IDENTIFIER generate-${folder}-${output} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(chert-generated ${target})
endfunction()

# The headers that nearly every file needs are parsed once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(chert-precompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(chert-precompiled PRIVATE chert-options)
target_precompile_headers(chert-precompiled PRIVATE
  <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h> <llvm/Support/JSON.h>
  <llvm/ADT/TypeSwitch.h> <map> <random>
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h> <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h> <mlir/IR/BuiltinOps.h> <mlir/IR/DialectImplementation.h>
  <mlir/IR/IRMapping.h> <mlir/IR/Matchers.h> <mlir/IR/PatternMatch.h> <mlir/IR/TypeUtilities.h>
  <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h> <mlir/Transforms/GreedyPatternRewriteDriver.h>)

# chert_layer(NAME [NUMERIC] GLOBS...) adds the matching sources to the library. NUMERIC ones are
# optimised fully and do without the precompiled MLIR headers.
function(chert_layer name)
  cmake_parse_arguments(LAYER "NUMERIC" "" "" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${LAYER_UNPARSED_ARGUMENTS})
  if(NOT sources)
    return()
  endif()
  add_library(chert-${name} OBJECT ${sources})
  target_link_libraries(chert-${name} PRIVATE chert-options)
  add_dependencies(chert-${name} chert-generated)
  if(LAYER_NUMERIC)
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")
  else()
    target_precompile_headers(chert-${name} REUSE_FROM chert-precompiled)
  endif()
  target_sources(chert PRIVATE $<TARGET_OBJECTS:chert-${name}>)
endfunction()
