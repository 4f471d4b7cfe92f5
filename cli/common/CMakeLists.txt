fabscope_library(cli_common
  SOURCES
    json.cpp
    json_writer.cpp
    layout.cpp
    out_of_memory.cpp
    output.cpp
    progress_bar.cpp
    signals.cpp
  PUBLIC fabscope::model PkgConfig::rapidjson)
