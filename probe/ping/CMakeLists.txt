fabscope_library(probe_ping
  SOURCES
    ping.cpp
    rxd.cpp
  PUBLIC fabscope::probe_base
  PRIVATE fabscope::rxd)
