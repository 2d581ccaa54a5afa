# Single files stand in for the libraries that hold them, which would bring in the whole program.
headroom_library(fuzz_targets tests/fuzz ingest sources)
target_sources(fuzz_targets PRIVATE ../support/mock_server.cpp ../support/temp_dir.cpp
               ../../recorder/agent/wire.cpp ../../tools/cli/parse_time.cpp)

add_executable(fuzz_tests drivers/seeds_test.cpp)
target_compile_options(fuzz_tests PRIVATE -O0)
target_compile_definitions(fuzz_tests PRIVATE
                           HEADROOM_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
target_link_libraries(fuzz_tests PRIVATE fuzz_targets GTest::gtest_main)
gtest_discover_tests(fuzz_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS fuzz)

# tools/dev/fuzz builds this.
if(HEADROOM_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(headroom_fuzz drivers/libfuzzer.cpp)
  target_link_libraries(headroom_fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
