fabscope_test(net
  SOURCES
    tcp_test.cpp
    parse_test.cpp
  LIBRARIES fabscope::rxd)
