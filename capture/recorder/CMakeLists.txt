fabscope_library(recorder
  SOURCES history.cpp recorder.cpp
  PUBLIC fabscope::capture)
