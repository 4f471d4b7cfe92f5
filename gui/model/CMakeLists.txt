fabscope_library(gui_model
  SOURCES
    columns.cpp
    detail_store.cpp
    document.cpp
    filter.cpp
    frame_store.cpp
    lane.cpp
    loader.cpp
    packet_export.cpp
    recorder.cpp
    request.cpp
    search.cpp
    session.cpp
    session.h
    sheets.cpp
    spool.cpp
    stream.cpp
    viewport.cpp
  PUBLIC fabscope::capture Qt6::Core Threads::Threads
  PRIVATE fabscope::align)
set_target_properties(fabscope_gui_model PROPERTIES AUTOMOC ON)
