fabscope_library(rxd
  SOURCES
    decode.cpp
    encode.cpp
    protocol.cpp
    recogniser.cpp
    summarize.cpp
    tracker.cpp
  PUBLIC fabscope::core)
