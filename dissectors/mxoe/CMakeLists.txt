fabscope_library(mxoe
  SOURCES
    assembly.cpp
    connect_state.cpp
    context.cpp
    conversation.cpp
    decode.cpp
    direction.cpp
    encode.cpp
    host_table.cpp
    protocol.cpp
    rendezvous.cpp
    reorder_buffer.cpp
    resends.cpp
    summarize.cpp
    tracker.cpp
  PUBLIC fabscope::track)
