pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)

fabscope_library(probe_mxlnd
  SOURCES
    ethernet_node.cpp
    generator.cpp
    mx_endpoint.cpp
    node.cpp
    raw_link.cpp
    rendezvous.cpp
  PUBLIC fabscope::probe_base fabscope::mxlnd fabscope::mxoe
  PRIVATE fabscope::capture PkgConfig::pcap)
