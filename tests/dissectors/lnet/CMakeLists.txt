fabscope_test(lnet SOURCES header_test.cpp LIBRARIES fabscope::lnet)
