fabscope_library(track
  SOURCES
    credit_ledger.cpp
    credit_watch.cpp
    finding_log.cpp
    flow_index.cpp
    publisher.cpp
    timers.cpp
  PUBLIC fabscope::model)
