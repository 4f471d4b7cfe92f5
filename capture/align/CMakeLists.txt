fabscope_library(align
  SOURCES align.cpp clock_fit.cpp follower.cpp in_transit.cpp ledger.cpp sites.cpp survey.cpp
  PUBLIC fabscope::capture
  PRIVATE fabscope::net)
