cmake_minimum_required(VERSION 3.20)
file(STRINGS include/wkflow/wasmkeep_workflow.h version REGEX "^#define WK_WORKFLOW_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(wkflow VERSION ${version} DESCRIPTION "A client for WasmKeep's durable workflows" LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(WKFLOW_CURL "Build the libcurl transport" ON)
option(WKFLOW_TEST_KIT "Build the test kit, which needs libcurl and Jansson" OFF)
option(WKFLOW_WERROR "Treat warnings as errors" OFF)
set(WKFLOW_PREFIX "" CACHE STRING "A prefix for every symbol, to link beside WasmKeep's own SDK")

if(NOT WKFLOW_PREFIX MATCHES "^([A-Za-z_][A-Za-z0-9_]*)?$")
  message(FATAL_ERROR "WKFLOW_PREFIX must be the start of a C name, not '${WKFLOW_PREFIX}'")
endif()
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(wkflow_objects OBJECT ${sources})
set_target_properties(wkflow_objects PROPERTIES
  C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_compile_options(wkflow_objects PRIVATE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${WKFLOW_WERROR}>:-Werror>)

if(WKFLOW_CURL)
  find_package(CURL 7.80)
  if(NOT CURL_FOUND)
    message(FATAL_ERROR "libcurl 7.80 or later was not found. Install its headers (Debian: "
                        "libcurl4-openssl-dev), or pass -DWKFLOW_CURL=OFF to build the core alone.")
  endif()
  find_package(Threads REQUIRED)
  set(dependencies CURL::libcurl Threads::Threads)
  set(pc_private_libs "-lcurl -pthread")
  target_link_libraries(wkflow_objects PRIVATE ${dependencies})
else()
  target_compile_definitions(wkflow_objects PRIVATE WK_WORKFLOW_NO_CURL)
endif()

if(WKFLOW_PREFIX)
  set(prefix_definition WK_WORKFLOW_PREFIX=${WKFLOW_PREFIX})
  set(pc_prefix_flag " -D${prefix_definition}")
  target_compile_definitions(wkflow_objects PRIVATE ${prefix_definition})
endif()

add_library(wkflow SHARED $<TARGET_OBJECTS:wkflow_objects>)
add_library(wkflow_static STATIC $<TARGET_OBJECTS:wkflow_objects>)
set_target_properties(wkflow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(wkflow_static PROPERTIES OUTPUT_NAME wkflow)

foreach(library wkflow wkflow_static)
  add_library(wkflow::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${dependencies})
  target_compile_definitions(${library} INTERFACE ${prefix_definition})
  # Both <wasmkeep.h> and <wkflow/wasmkeep.h> work.
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/wkflow>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/wkflow>)
endforeach()

# wkflow.pc finds the rest from where it lies, so `cmake --install --prefix` and moving both work.
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/wkflow.pc.in wkflow.pc @ONLY)
configure_file(cmake/wkflowConfig.cmake.in wkflowConfig.cmake @ONLY)
write_basic_package_version_file(wkflowConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/wkflow)
install(TARGETS wkflow wkflow_static EXPORT wkflowTargets)
install(DIRECTORY include/wkflow TYPE INCLUDE)
install(EXPORT wkflowTargets NAMESPACE wkflow:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/wkflowConfig.cmake ${PROJECT_BINARY_DIR}/wkflowConfigVersion.cmake
        DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/wkflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(WKFLOW_TEST_KIT)
  add_subdirectory(testkit)
endif()
