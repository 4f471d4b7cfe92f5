fabscope_test(capture SOURCES batches_test.cpp pcapng_test.cpp reading.cpp)
