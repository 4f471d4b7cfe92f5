fabscope_library(ob1
  SOURCES
    decode.cpp
    summarize.cpp
  PUBLIC fabscope::model)
