chert_layer(support *.cpp)
