find_package(GTest REQUIRED)

# One program per folder of unit/: unit/dialect gives bin/unit-dialect.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  if(sources)
    add_executable(unit-${folder} ${sources})
    target_link_libraries(unit-${folder} PRIVATE chert GTest::gtest_main)
    target_precompile_headers(unit-${folder} REUSE_FROM chert-precompiled)
    set_target_properties(unit-${folder} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(unit-${folder} PRIVATE -fPIC)
  endif()
endforeach()
