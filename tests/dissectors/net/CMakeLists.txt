fabscope_test(net
  SOURCES
    tcp_test.cpp)
