fabscope_test(net
  SOURCES
    host_findings_test.cpp
    parse_test.cpp
    tcp_findings_test.cpp
    tcp_test.cpp
  LIBRARIES fabscope::rxd)
fabscope_program_test(net_live live_test.py)
