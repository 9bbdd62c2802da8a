# Defaults that must be set before project(): Debian's LLVM 22, its clang, and ccache.
set(CHERT_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Where LLVM and MLIR 22 are installed")
list(APPEND CMAKE_PREFIX_PATH ${CHERT_LLVM_ROOT})

if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER ${CHERT_LLVM_ROOT}/bin/clang)
  set(CMAKE_CXX_COMPILER ${CHERT_LLVM_ROOT}/bin/clang++)
endif()

find_program(CHERT_CCACHE ccache)
if(CHERT_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1 ${CHERT_CCACHE})
endif()
