fabscope_library(report
  SOURCES
    outliers.cpp
    overview.cpp
    roots.cpp
    summary_builder.cpp
    verdict.cpp
  PUBLIC fabscope::track)
