fabscope_library(mxlnd
  SOURCES
    checksum.cpp
    credits.cpp
    decode.cpp
    encode.cpp
    handshake.cpp
    nodes.cpp
    peering.cpp
    protocol.cpp
    rider.cpp
    summarize.cpp
    tracker.cpp
    transfers.cpp
  PUBLIC fabscope::lnet fabscope::mxoe)
