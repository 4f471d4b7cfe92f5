fabscope_library(lnet
  SOURCES
    decode.cpp
    encode.cpp
    exchanges.cpp
    nid.cpp
    protocol.cpp
    summarize.cpp
  PUBLIC fabscope::track)
