fabscope_library(gui_model
  SOURCES
    columns.cpp
    detail_store.cpp
    document.cpp
    document_builder.cpp
    filter.cpp
    frame_store.cpp
    lane.cpp
    linked_tables.cpp
    loader.cpp
    packet_export.cpp
    request.cpp
    search.cpp
    session.cpp
    session.h
    spool.cpp
    stream.cpp
    viewport.cpp
  PUBLIC fabscope::capture Qt6::Core Threads::Threads
  PRIVATE fabscope::align)
set_target_properties(fabscope_gui_model PROPERTIES AUTOMOC ON)
