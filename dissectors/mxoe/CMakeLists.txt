fabscope_library(mxoe
  SOURCES
    decode.cpp
    encode.cpp
    protocol.cpp
    summarize.cpp
  PUBLIC fabscope::core)
