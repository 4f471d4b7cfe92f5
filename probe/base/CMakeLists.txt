fabscope_library(probe_base
  SOURCES
    address.cpp
    control.cpp
    interface.cpp
    pattern.cpp
    plan.cpp
    socket.cpp
  PUBLIC fabscope::model)
