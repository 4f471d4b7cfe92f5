fabscope_test(capture SOURCES batches_test.cpp clocks_test.cpp pcapng_test.cpp reading.cpp)
