fabscope_library(report
  SOURCES
    job_hosts.cpp
    lead.cpp
    outliers.cpp
    overview.cpp
    paths.cpp
    roots.cpp
    summary_builder.cpp
    unseen.cpp
    verdict.cpp
    wait_graph.cpp
  PUBLIC fabscope::track)
