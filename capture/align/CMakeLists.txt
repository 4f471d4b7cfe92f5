fabscope_library(align
  SOURCES
    align.cpp
    capture_points.cpp
    clock_check.cpp
    clock_fit.cpp
    comparison.cpp
    follower.cpp
    in_transit.cpp
    ledger.cpp
    placement.cpp
    repeats.cpp
    survey.cpp
  PUBLIC fabscope::capture
  PRIVATE fabscope::net)
