chert_layer(harness *.cpp */*.cpp)
