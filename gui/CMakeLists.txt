find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets Svg)
find_package(Threads REQUIRED)

# The samples lie at the same place from the program, built or installed.
set(samples_from_bin ../share/fabscope/samples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/fabscope)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/samples ${PROJECT_BINARY_DIR}/share/fabscope/samples SYMBOLIC)

add_subdirectory(model)
add_subdirectory(views)

add_executable(fabview main.cpp)
qt_add_resources(fabview icon PREFIX / FILES fabview.svg)
target_link_libraries(fabview PRIVATE fabscope::gui_views fabscope::cli_common)
target_compile_options(fabview PRIVATE -O0)
target_compile_definitions(fabview PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")

install(TARGETS fabview COMPONENT viewer)
install(FILES fabview.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications COMPONENT viewer)
install(FILES fabview.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps COMPONENT viewer)
