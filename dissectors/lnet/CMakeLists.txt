fabscope_library(lnet
  SOURCES
    decode.cpp
    encode.cpp
    nid.cpp
    protocol.cpp
    summarize.cpp
  PUBLIC fabscope::core)
