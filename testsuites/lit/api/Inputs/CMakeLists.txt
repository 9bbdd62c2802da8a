cmake_minimum_required(VERSION 3.25)
project(clients C)
find_package(rocMLIR 1.0.0 CONFIG REQUIRED)
find_package(chert-c 0.1 CONFIG REQUIRED)

add_executable(migraphx migraphx.c)
target_link_libraries(migraphx PRIVATE rocMLIR::rockCompiler)
add_executable(host host.c)
target_link_libraries(host PRIVATE chert-c::chert-c)
