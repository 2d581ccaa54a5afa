find_package(GTest REQUIRED)
include(GoogleTest)

headroom_library(test_support tests/support service queries push GTest::gmock)
target_compile_definitions(test_support PUBLIC
  HEADROOM_BINARY="$<TARGET_FILE:headroom>" HEADROOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  HEADROOM_EXTENSION="$<TARGET_FILE:loadable>")
if(HEADROOM_SANITIZE)
  target_compile_definitions(test_support PUBLIC HEADROOM_SANITIZED)
endif()

# The tests themselves gain nothing from optimisation, which would triple their compile time.
target_compile_options(test_support PRIVATE -O0)
# This one makes hundreds of millions of samples for a benchmark.
set_source_files_properties(support/simulated_cluster.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_UNITY_BUILD_INCLUSION ON)
foreach(folder schema recorder queries tools system)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE test_support cli GTest::gmock_main)
  add_dependencies(${folder}_tests headroom)
  # The system tests run in real time, and have the machine to themselves.
  string(COMPARE EQUAL ${folder} system serial)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${folder} TIMEOUT 600 RUN_SERIAL ${serial})
endforeach()

add_subdirectory(fuzz)

add_test(NAME Layers.DependOneWay COMMAND ${PROJECT_SOURCE_DIR}/tools/dev/check_layers)

add_test(NAME Manual.LinksResolveAndItIsShort COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/check_pages)
add_test(NAME Manual.TheTutorialDoesAsItSays
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/run_tutorial $<TARGET_FILE:headroom>)
set_tests_properties(Manual.TheTutorialDoesAsItSays PROPERTIES LABELS system TIMEOUT 600 RUN_SERIAL ON)
