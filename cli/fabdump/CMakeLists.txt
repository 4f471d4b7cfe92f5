pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

fabscope_library(cli_fabdump
  SOURCES
    http_server.cpp
    idle_timer.cpp
    json_view.cpp
    listing.cpp
    metric_families.cpp
    metrics.cpp
    options.cpp
    printer.cpp
    run.cpp
    selection.cpp
    stamp_format.cpp
    summary_json.cpp
    summary_text.cpp
    text_view.cpp
    top.cpp
    top_table.cpp
    watch.cpp
  PUBLIC fabscope::align fabscope::capture fabscope::cli_common fabscope::recorder
  PRIVATE fabscope::report CLI11::CLI11 PkgConfig::ncurses PkgConfig::prometheus)
target_compile_definitions(fabscope_cli_fabdump PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0) # CLI11 is slow to optimise, and runs once

add_executable(fabdump main.cpp)
target_link_libraries(fabdump PRIVATE fabscope::cli_fabdump)
install(TARGETS fabdump COMPONENT tools)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/fabdump.service DESTINATION lib/systemd/system COMPONENT tools)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/fabscope.rules.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope COMPONENT tools)
