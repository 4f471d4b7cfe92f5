fabscope_library(net
  SOURCES
    fragments.cpp
    framer.cpp
    duplicate_filter.cpp
    stream.cpp
    stream_order.cpp
    stream_recognition.cpp
    streams.cpp
    unwrap_infiniband.cpp
    unwrap_ip.cpp
    unwrap_link.cpp
  PUBLIC fabscope::track)
