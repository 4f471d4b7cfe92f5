fabscope_library(probe_ping
  SOURCES
    mesh.cpp
    mxlnd.cpp
    ping.cpp
    rxd.cpp
  PUBLIC fabscope::probe_base
  PRIVATE fabscope::mesh fabscope::probe_mxlnd fabscope::rxd)
