# The test kit, wkflow::test. The client's CMakeLists.txt adds this folder for -DWKFLOW_TEST_KIT=ON.
find_package(CURL 7.80 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WKFLOW_JANSSON IMPORTED_TARGET GLOBAL jansson>=2.11)
if(NOT WKFLOW_JANSSON_FOUND)
  message(FATAL_ERROR "The test kit needs Jansson 2.11 or later (Debian: libjansson-dev).")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(wkflow_test STATIC ${sources})
add_library(wkflow::test ALIAS wkflow_test)
set_target_properties(wkflow_test PROPERTIES
  EXPORT_NAME test C_STANDARD 11 C_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
target_compile_options(wkflow_test PRIVATE $<TARGET_PROPERTY:wkflow_objects,COMPILE_OPTIONS>)
target_link_libraries(wkflow_test PRIVATE CURL::libcurl PkgConfig::WKFLOW_JANSSON)
target_include_directories(wkflow_test PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include/wkflow>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wkflow>)

configure_file(wkflow-test.pc.in wkflow-test.pc @ONLY)
install(TARGETS wkflow_test EXPORT wkflowTestTargets)
install(DIRECTORY include/wkflow TYPE INCLUDE)
install(EXPORT wkflowTestTargets NAMESPACE wkflow:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wkflow-test.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
