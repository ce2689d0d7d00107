cmake_minimum_required(VERSION 3.25)
project(repool VERSION 0.1.0 LANGUAGES CXX)
set(REPOOL_VERSION_DATE 2026-12-26) # For the man page and the package.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(REPOOL_SANITIZE "Build with ASan and UBSan" OFF)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/kubernetes_pin.cmake)
include(cmake/targets.cmake)
include(cmake/layers.cmake)

include(cmake/install.cmake)
include(cmake/package.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
