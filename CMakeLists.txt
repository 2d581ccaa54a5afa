cmake_minimum_required(VERSION 3.22)
project(headroom VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A flight recorder for containers")

option(HEADROOM_TESTS "Build the tests and benchmarks" OFF)
option(HEADROOM_WERROR "Treat warnings as errors" OFF)
set(HEADROOM_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's compile time is library headers, so each target compiles as a few large units.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(HEADROOM_WERROR)
  add_compile_options(-Werror)
endif()
if(HEADROOM_SANITIZE)
  add_compile_options(-fsanitize=${HEADROOM_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${HEADROOM_SANITIZE})
endif()

set(oldest_sqlite 3.40.0)  # The program refuses to start with an older one, too.
find_package(SQLite3 ${oldest_sqlite} REQUIRED)
option(Boost_USE_STATIC_LIBS "Link Boost into the program" ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(CURL REQUIRED)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
find_package(fmt 8 REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # Keeps fmt::format in fmt/core.h.
endif()
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Snappy REQUIRED)
find_package(SQLiteCpp 3.2 REQUIRED)
find_package(Threads REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
# Each shared library adds to the start of every command.
find_library(INIH_LIBRARY NAMES libinih.a inih REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
include(GNUInstallDirs)

# One library per folder. tools/dev/check_layers holds the includes to the same dependencies.
function(headroom_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /drivers/[^/]*$)  # Each has a main function.
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

headroom_library(model schema/model fmt::fmt nlohmann_json::nlohmann_json Boost::headers
                 ${UTF8PROC_LIBRARY})
headroom_library(chunk schema/chunk ${ZSTD_LIBRARY})
target_include_directories(chunk SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
headroom_library(db schema/db model chunk SQLiteCpp SQLite::SQLite3)
target_compile_definitions(db PRIVATE HEADROOM_OLDEST_SQLITE="${oldest_sqlite}")
headroom_library(extension schema/extension chunk SQLiteCpp SQLite::SQLite3)
target_compile_definitions(extension PUBLIC SQLITE_CORE)
headroom_library(os recorder/os model Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(os SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
headroom_library(sources recorder/sources os)
headroom_library(naming recorder/naming os)
headroom_library(collect recorder/collect sources naming)
headroom_library(store recorder/store db)
headroom_library(ingest recorder/ingest store naming ${CSV_LIBRARY})
target_include_directories(ingest SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
headroom_library(agent recorder/agent collect store)
headroom_library(service recorder/service agent)
headroom_library(queries queries db extension)
headroom_library(render tools/render model)
headroom_library(reports tools/reports queries render)
headroom_library(top tools/top reports ${CURSES_LIBRARIES})
# Keeps the macros of ncurses away from the other files.
set_source_files_properties(tools/top/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
headroom_library(metrics tools/metrics queries)
headroom_library(push tools/push metrics os Snappy::snappy)
target_include_directories(push SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
headroom_library(alerts tools/alerts metrics reports os)
headroom_library(http tools/http metrics reports os)
# Asio 1.74's coroutines do not compile with GCC 12, and ThreadSanitizer cannot follow its fences.
target_compile_definitions(http PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT BOOST_ASIO_DISABLE_FENCED_BLOCK
                           BOOST_BEAST_USE_STD_STRING_VIEW)
headroom_library(cli tools/cli service ingest reports top http push alerts
                 Boost::program_options ${INIH_LIBRARY})
foreach(target os cli)
  target_compile_definitions(${target} PRIVATE HEADROOM_VERSION="${PROJECT_VERSION}")
endforeach()

# Defines `function` of `header` in `target`, with the files that match the remaining arguments.
function(headroom_embed target header type function)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  get_filename_component(output ${header} NAME_WE)
  add_custom_command(
    OUTPUT ${output}.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${files}" -DHEADER=${header}
            -DTYPE=${type} -DFUNCTION=${function} -DOUTPUT=${output}.cpp
            -P ${PROJECT_SOURCE_DIR}/tools/dev/embed.cmake
    DEPENDS ${files} tools/dev/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output}.cpp)
  set_source_files_properties(${output}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

headroom_embed(db schema/db/embedded_sql.h SqlFile EmbeddedSql
               schema/migrations/*.sql schema/views/*.sql)
include(tools/render/assets.cmake)

add_executable(headroom tools/main.cpp)
target_link_libraries(headroom PRIVATE cli)
set_target_properties(headroom PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# all_samples and weighted_percentile for any SQLite that loads it. It links to none itself.
file(GLOB sources CONFIGURE_DEPENDS schema/chunk/*.cpp schema/extension/*.cpp
     schema/extension/drivers/*.cpp)
add_library(loadable MODULE ${sources})
find_library(ZSTD_SHARED_LIBRARY zstd REQUIRED)
target_include_directories(loadable PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(loadable SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR}
                           ${SQLite3_INCLUDE_DIRS})
target_link_libraries(loadable PRIVATE ${ZSTD_SHARED_LIBRARY})
set_target_properties(loadable PROPERTIES OUTPUT_NAME headroom PREFIX "" CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(headroom loadable)
include(tools/packaging/packaging.cmake)

if(HEADROOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
