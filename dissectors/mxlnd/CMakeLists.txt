fabscope_library(mxlnd
  SOURCES
    checksum.cpp
    decode.cpp
    encode.cpp
    protocol.cpp
    summarize.cpp
  PUBLIC fabscope::lnet fabscope::mxoe)
