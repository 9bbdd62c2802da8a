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
  -Wno-deprecated-declarations) # libstdc++ 12 warns of its own stable_sort.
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

# CMake's own precompiled headers put absolute paths where ccache cannot share them between
# checkouts. Here ccache hashes the small .sum file in place of the precompiled header.
set(CHERT_PCH ${PROJECT_BINARY_DIR}/Precompiled.h.pch)
set(header ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(APPEND flags -std=c++20 -fPIC -O1 -DNDEBUG -isystem ${LLVM_INCLUDE_DIR})
add_custom_command(OUTPUT ${CHERT_PCH}
  COMMAND ${CMAKE_CXX_COMPILER} ${flags} -fpch-instantiate-templates -Xclang -fno-pch-timestamp
          -x c++-header ${header} -MD -MF ${CHERT_PCH}.d -o ${CHERT_PCH}
  COMMAND ${CMAKE_COMMAND} -E copy ${header} ${CHERT_PCH}.sum
  DEPENDS ${header} DEPFILE ${CHERT_PCH}.d)
add_custom_target(chert-precompiled DEPENDS ${CHERT_PCH})

function(chert_use_precompiled target)
  add_dependencies(${target} chert-precompiled)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC "SHELL:-include-pch ${CHERT_PCH}")
endfunction()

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
    chert_use_precompiled(chert-${name})
  endif()
  target_sources(chert PRIVATE $<TARGET_OBJECTS:chert-${name}>)
endfunction()
