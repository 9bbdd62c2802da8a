# cmake -B build -DCMAKE_PREFIX_PATH=<where chert is installed> && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(compile-gemm LANGUAGES CXX)

find_package(chert 0.1 REQUIRED)
add_executable(compile-gemm main.cpp)
target_link_libraries(compile-gemm PRIVATE chert::chert)
