fabscope_library(net
  SOURCES
    fragments.cpp
    framer.cpp
    duplicate_filter.cpp
    normaliser.cpp
    parse_infiniband.cpp
    parse_ip.cpp
    parse_link.cpp
    stream.cpp
    stream_order.cpp
    stream_recognition.cpp
    streams.cpp
  PUBLIC fabscope::track)
