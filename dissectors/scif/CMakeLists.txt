fabscope_library(scif
  SOURCES
    decode.cpp
    protocol.cpp
    ring.cpp
    summarize.cpp
    tracker.cpp
  PUBLIC fabscope::ob1 fabscope::track)
