cmake_minimum_required(VERSION 3.25)
include(cmake/Toolchain.cmake)
project(chert VERSION 0.1.0 LANGUAGES C CXX)

option(CHERT_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)

include(cmake/Layers.cmake)

add_library(chert STATIC)
target_link_libraries(chert PUBLIC MLIR LLVM ${Protobuf_LITE_LIBRARY})
target_link_libraries(chert PUBLIC $<BUILD_INTERFACE:chert-options>)

# Includes point one way: each layer sees only those listed before it.
add_subdirectory(support)
add_subdirectory(dialect)
add_subdirectory(targets)
add_subdirectory(passes)
add_subdirectory(harness)
add_subdirectory(cmd)
add_subdirectory(api)

include(cmake/Install.cmake)

if(CHERT_TESTS)
  add_subdirectory(testsuites)
endif()
