fabscope_library(model
  SOURCES
    capture_protocol.cpp
    endpoint.cpp
    field.cpp
    field_tree.cpp
    finding.cpp
    flow_summary.cpp
    frame.cpp
    host_map.cpp
    message.cpp
    settings.cpp
    timeline.cpp
    type_counts.cpp
    value.cpp
    wait.cpp
  PUBLIC fabscope::base absl::inlined_vector)
