fabscope_library(mxoe
  SOURCES
    assembly.cpp
    caller.cpp
    conversation.cpp
    decode.cpp
    direction.cpp
    encode.cpp
    hosts.cpp
    inbox.cpp
    protocol.cpp
    rendezvous.cpp
    resends.cpp
    site.cpp
    summarize.cpp
    tracker.cpp
  PUBLIC fabscope::track)
