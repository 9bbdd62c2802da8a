chert_layer(harness *.cpp */*.cpp)
chert_layer(reference NUMERIC reference/numeric/*.cpp)
target_link_libraries(chert-reference PRIVATE Eigen3::Eigen)
