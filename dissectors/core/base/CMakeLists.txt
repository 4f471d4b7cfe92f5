fabscope_library(base
  SOURCES
    histogram.cpp
    text.cpp
    utf8.cpp
  PUBLIC absl::flat_hash_map absl::function_ref fmt::fmt tl::expected
  PRIVATE PkgConfig::utf8proc)
