fabscope_library(net
  SOURCES
    fragments.cpp
    unwrap_infiniband.cpp
    unwrap_ip.cpp
    unwrap_link.cpp
  PUBLIC fabscope::core)
