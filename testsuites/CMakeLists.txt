find_package(GTest REQUIRED)

# One program per folder of unit/: unit/dialect gives bin/unit-dialect.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  if(sources)
    add_executable(unit-${folder} ${sources})
    target_link_libraries(unit-${folder} PRIVATE chert GTest::gtest_main)
    chert_use_precompiled(unit-${folder})
  endif()
endforeach()

target_compile_definitions(unit-import PRIVATE
  GRAPH_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/unit/import/graphs")

# What stands in for HIP and the CUDA driver. Like them, it exports nothing of the code inside it.
add_library(stand-in MODULE stand-in/Common.cpp stand-in/Cuda.cpp stand-in/Hip.cpp)
target_link_libraries(stand-in PRIVATE chert)
target_link_options(stand-in PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(unit-runtime stand-in)
target_compile_definitions(unit-runtime PRIVATE STAND_IN="$<TARGET_FILE:stand-in>")
find_path(CUDA_HEADERS cuda.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_include_directories(unit-runtime SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

add_executable(fit-costs costs/Fit.cpp costs/Timings.cpp)
target_link_libraries(fit-costs PRIVATE chert Eigen3::Eigen)
chert_use_precompiled(fit-costs)

add_executable(fit-timing costs/FitTiming.cpp)
target_link_libraries(fit-timing PRIVATE chert Eigen3::Eigen)
chert_use_precompiled(fit-timing)

# These are linked elsewhere, but are compiled here so that they keep up and can be linted.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(unlinked OBJECT ../examples/compile/main.cpp ${fuzzers})
target_link_libraries(unlinked PRIVATE chert)
add_dependencies(unlinked chert-generated)
chert_use_precompiled(unlinked)

configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
configure_file(unit/lit.cfg.py.in unit/lit.cfg.py @ONLY)
configure_file(run-tests.in run-tests @ONLY)

option(CHERT_FUZZERS "Build libFuzzer programs for the parsers (needs libclang-rt-22-dev)" OFF)
if(CHERT_FUZZERS)
  add_subdirectory(fuzz)
endif()
