fabscope_test(net
  SOURCES
    tcp_test.cpp
    unwrap_test.cpp
  LIBRARIES fabscope::rxd)
