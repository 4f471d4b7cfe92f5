fabscope_library(lnet
  SOURCES
    decode.cpp
    encode.cpp
    nid.cpp
    pending_requests.cpp
    protocol.cpp
    summarize.cpp
    tracker.cpp
  PUBLIC fabscope::track)
