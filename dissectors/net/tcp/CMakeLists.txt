fabscope_library(tcp
  SOURCES
    connect_attempts.cpp
    connection.cpp
    connection_table.cpp
    detector.cpp
    loss_watch.cpp
    reassembler.cpp
    stall_watch.cpp
  PUBLIC fabscope::net)
